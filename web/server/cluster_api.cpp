// The operations on the cluster as a whole.

#include <cmath>

#include "cli/policy_commands.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_object.hpp"
#include "client/json/json_output.hpp"
#include "client/json/json_views.hpp"
#include "client/text/dates.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "web/server/exchange.hpp"

namespace drover::cli::web {
namespace {

using namespace std::chrono_literals;
using json::Json;
using json::Object;

template <class Item, class Write>
std::vector<std::string> each_of(const std::vector<Item>& items, Write write) {
  std::vector<std::string> elements;
  elements.reserve(items.size());
  std::ranges::transform(items, std::back_inserter(elements), write);
  return elements;
}

/// An operation that puts one fixed question.
template <class Answer, class Write>
Operation asking(const Request& query, Write write) {
  return [=](const Exchange& exchange) { return exchange.ask<Answer>(query).map(write); };
}

Result<Time> parse_past(const std::string& text) { return parse_past_moment(text, os::now()); }

Result<HttpResponse> show_caller(const Exchange& exchange) {
  constexpr std::array kRoles = {"user", "operator", "manager"};
  const CallerView& caller = exchange.caller();
  return HttpResponse{Object()
                          .add("user", caller.user)
                          .add("role", kRoles.at(value_of(caller.authority)))
                          .add("host", caller.host)
                          .add("home", caller.token.value().home)
                          .add("read_only", caller.token->is_read_only)
                          .add("expires", caller.token->expires)
                          .text()};
}

Result<HttpResponse> log_out(const Exchange& exchange) {
  DROVER_TRY(
      const WebTokens revoked,
      exchange.change<WebTokens>(RevokeTokens{.name = exchange.caller().token.value().name}));
  return HttpResponse{json::web_token(revoked.tokens.at(0))};
}

Result<HttpResponse> show_status(const Exchange& exchange) {
  DROVER_TRY(const ClusterView cluster, exchange.ask<ClusterView>(DescribeCluster{}));
  return HttpResponse{json::status(cluster, exchange.client().server_name(), "")};
}

Result<HttpResponse> show_node(const Exchange& exchange) {
  const std::string name = exchange.text("name").value();
  DROVER_TRY(const ClusterView cluster, exchange.ask<ClusterView>(DescribeCluster{}));
  const auto node =
      std::ranges::find(cluster.nodes, name, [](const NodeView& one) { return one.record.name; });
  if (node == cluster.nodes.end()) {
    return fail(Fault::unknown_name, "there is no node {}", quote(name));
  }
  Json object = Json::parse(json::node(*node));
  object["job_ids"] =
      each_of(node->occupants, [](const Occupant& one) { return to_string(one.job); });
  return HttpResponse{object.dump()};
}

/// The answer to a change of what the path names.
template <class Answer>
Result<HttpResponse> changed(const std::string& name, const Result<Answer>& answer) {
  return answer.map(
      [&](const Answer& /*done*/) { return HttpResponse{json::texts({{"name", name}})}; });
}

Operation managing(NodeAction action) {
  return [action](const Exchange& exchange) -> Result<HttpResponse> {
    const std::string name = exchange.text("name").value();
    DROVER_TRY(const nlohmann::json body,
               exchange.fields(action == NodeAction::drain ? "note" : ""));
    return changed(name, exchange.change<Done>(ManageNode{action, name, body.value("note", "")}));
  };
}

Result<HttpResponse> list_openings(const Exchange& exchange) {
  const auto text = [&](const char* name) { return exchange.text(name).value_or(""); };
  DROVER_TRY(const BackfillWindows found,
             exchange.ask<BackfillWindows>(ListBackfillWindows{{.group = text("group"),
                                                                .account = text("account"),
                                                                .queue = text("queue"),
                                                                .qos = text("qos")}}));
  return HttpResponse{json::openings(found)};
}

Result<HttpResponse> make_reservation(const Exchange& exchange) {
  DROVER_TRY(const nlohmann::json body,
             exchange.fields("name start end count nodes allow accounts queues qos max_time note"));
  const auto names = [&](const char* key) { return body.value(key, std::vector<std::string>{}); };
  const auto seconds = [&](const char* key) -> std::optional<Duration> {
    constexpr double kFarthest = 1e11;
    return body.contains(key)
               ? std::optional(Duration(std::llround(
                     std::clamp(body[key].get<double>(), -kFarthest, kFarthest) * 1000)))
               : std::nullopt;
  };
  Reserve request{
      .reservation = {.name = body.value("name", ""),
                      .nodes = names("nodes"),
                      .start = Time(seconds("start").value_or(os::now().time_since_epoch())),
                      .end = Time(seconds("end").value_or(kNever.time_since_epoch())),
                      .people = names("allow"),
                      .accounts = names("accounts"),
                      .queues = names("queues"),
                      .qos = names("qos"),
                      .max_time = seconds("max_time"),
                      .note = body.value("note", "")}};
  if (body.contains("count")) {
    request.count = std::clamp<int64_t>(body["count"], 0, UINT32_MAX);
  }
  DROVER_TRY(const Reservations made, exchange.change<Reservations>(request));
  return HttpResponse{json::reservation(made.reservations.at(0)), 201};
}

Result<HttpResponse> remove_reservation(const Exchange& exchange) {
  const std::string name = exchange.text("name").value();
  return changed(
      name, exchange.change<Reservations>(Reserve{.reservation = {.name = name}, .removes = true}));
}

Result<HttpResponse> reconfigure(const Exchange& exchange, const Request& request) {
  return exchange.change<Reloaded>(request).map(
      [](const Reloaded& done) { return HttpResponse{json::reloaded(done)}; });
}

Result<HttpResponse> change_setting(const Exchange& exchange) {
  DROVER_TRY(const nlohmann::json body, exchange.fields("value"));
  if (!body.contains("value")) {
    return fail(Fault::invalid, R"(give the value, as in {{"value":"4h"}}; null removes the key)");
  }
  const nlohmann::json& value = body["value"];
  const std::string written = value.is_string() ? value.get<std::string>() : value.dump();
  DROVER_TRY(const Override change,
             override_of(exchange.text("key").value(),
                         value.is_null() ? std::nullopt : std::optional(written)));
  return reconfigure(exchange, Configure{{change}});
}

Result<HttpResponse> reset_setting(const Exchange& exchange) {
  DROVER_TRY(const SettingKey key, os::parse_setting_key(exchange.text("key").value()));
  return reconfigure(exchange, Configure{.resets = {key}});
}

std::string stint_of(const PlannedRun& stint) {
  Json cores = Json::object();
  for (const NodeShare& share : stint.shares) {
    cores[share.node] = share.resources.cores;
  }
  return Object()
      .add("id", stint.user.empty() ? Json() : Json(to_string(stint.job)))
      .add("name", json::unless_empty(stint.name))
      .add("user", json::unless_empty(stint.user))
      .add("running", stint.has_started)
      .add("start", stint.start)
      .add("end", stint.end)
      .add("cores", cores)
      .text();
}

Result<HttpResponse> show_plan(const Exchange& exchange) {
  DROVER_TRY(const Duration horizon, exchange.parsed("horizon", parse_duration, Duration(24h)));
  DROVER_TRY(const Plan plan, exchange.ask<Plan>(DescribePlan{horizon}));
  return HttpResponse{fmt::format(R"({{"cut_short":{},"jobs":{}}})", plan.is_cut_short,
                                  list_of(each_of(plan.runs, stint_of)).body)};
}

Result<HttpResponse> list_activity(const Exchange& exchange) {
  constexpr uint64_t kUsualSteps = 120;
  DROVER_TRY(const Duration period, exchange.parsed("period", parse_duration, Duration(1h)));
  DROVER_TRY(const uint64_t steps,
             exchange.number("steps", kUsualSteps, 1, limits::kSamplesPerQuery));
  DROVER_TRY(const MetricsHistory past,
             exchange.ask<MetricsHistory>(ReadMetrics{period, static_cast<uint32_t>(steps)}));
  return list_of(each_of(past.metrics_samples, [](const MetricsSample& pulse) {
    return Object()
        .add("time", pulse.time)
        .add("cores_used", pulse.activity.busy_cores)
        .add("running", pulse.jobs.on_nodes())
        .add("queued", pulse.jobs[State::queued])
        .add("started", pulse.activity.first_starts)
        .add("waited", pulse.activity.waited)
        .add("ended", pulse.jobs.ended())
        .add("failed", pulse.jobs[State::failed])
        .text();
  }));
}

Result<HttpResponse> list_events(const Exchange& exchange) {
  if (!exchange.text("after")) {
    return present_cursor(exchange.client()).map([](uint64_t cursor) {
      return page_of("events", {}, cursor);
    });
  }
  DROVER_TRY(const uint64_t cursor, exchange.number("after", 0));
  DROVER_TRY(const EventPage page, events_after(exchange.client(), cursor));
  return page_of("events", each_of(page.rows, json::event), page.end);
}

Result<HttpResponse> list_acts(const Exchange& exchange) {
  DROVER_TRY(const uint64_t after, exchange.number("after", 0));
  DROVER_TRY(const AuditPage page, exchange.ask<AuditPage>(ReadAuditLog{after}));
  return page_of(
      "acts", each_of(page.audit_entries, json::deed),
      page.audit_entries.empty() ? std::nullopt : std::optional(page.audit_entries.back().number));
}

Result<HttpResponse> report_usage(const Exchange& exchange) {
  ReportQuery query{.user = exchange.text("user")};
  DROVER_TRY(query.by, exchange.parsed("by", parse_credential_list, query.by));
  DROVER_TRY(query.period, exchange.parsed("period", parse_period, query.period));
  DROVER_TRY(query.since, exchange.parsed("since", parse_past, query.since));
  DROVER_TRY(query.until, exchange.parsed("until", parse_past, query.until));
  DROVER_TRY(const UsageSheet sheet, gather_usage(exchange.client(), query));
  return list_of(each_of(sheet.rows(), json::usage));
}

}  // namespace

Operations cluster_operations() {
  return {
      {"showCaller", show_caller},
      {"logOut", log_out},
      {"showStatus", show_status},
      {"listNodes", asking<ClusterView>(DescribeCluster{},
                                        [](const ClusterView& cluster) {
                                          return list_of(each_of(cluster.nodes, json::node));
                                        })},
      {"showNode", show_node},
      {"drainNode", managing(NodeAction::drain)},
      {"resumeNode", managing(NodeAction::resume)},
      {"abandonNode", managing(NodeAction::abandon)},
      {"removeNode", managing(NodeAction::remove)},
      {"listQueues", asking<ClusterView>(DescribeCluster{},
                                         [](const ClusterView& cluster) {
                                           return list_of(each_of(cluster.queues, json::queue));
                                         })},
      {"listShares", asking<FairshareTree>(ListShares{},
                                           [](const FairshareTree& shares) {
                                             return list_of(json::shares(shares));
                                           })},
      {"listOpenings", list_openings},
      {"listReservations", asking<Reservations>(ListReservations{},
                                                [](const Reservations& all) {
                                                  return list_of(
                                                      each_of(all.reservations, json::reservation));
                                                })},
      {"makeReservation", make_reservation},
      {"removeReservation", remove_reservation},
      {"listSettings", asking<Configuration>(ListSettings{},
                                             [](const Configuration& all) {
                                               return list_of(each_of(all.settings, json::setting));
                                             })},
      {"changeSetting", change_setting},
      {"resetSetting", reset_setting},
      {"reload", [](const Exchange& exchange) { return reconfigure(exchange, Reload{}); }},
      {"showPlan", show_plan},
      {"listActivity", list_activity},
      {"listEvents", list_events},
      {"listActs", list_acts},
      {"reportUsage", report_usage},
      {"showMetrics", metrics},
  };
}

}  // namespace drover::cli::web
