// The operations on the cluster as a whole.

#include <cmath>

#include "client/connection/queries.hpp"
#include "client/json/json_object.hpp"
#include "client/json/json_output.hpp"
#include "client/json/json_site.hpp"
#include "client/json/json_views.hpp"
#include "client/text/dates.hpp"
#include "config/toml_reader.hpp"
#include "core/base/assert.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "web/server/api_call.hpp"

namespace drover::frontend::web {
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

/// Makes an operation that sends one fixed query, and turns its answer into a response with
/// `write`.
template <class Answer, class Write>
Operation asking(const Request& query, Write write) {
  return [=](const ApiCall& call) { return call.ask<Answer>(query).map(write); };
}

Result<Time> parse_past(const std::string& text) { return parse_past_moment(text, os::now()); }

std::string_view role_of(Authority authority) {
  switch (authority) {
    case Authority::user:
      return "user";
    case Authority::site_operator:
      return "operator";
    case Authority::manager:
      return "manager";
    case Authority::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

Result<HttpResponse> show_caller(const ApiCall& call) {
  const CallerView& caller = call.caller();
  return HttpResponse{Object()
                          .add("user", caller.user)
                          .add("role", role_of(caller.authority))
                          .add("host", caller.host)
                          .add("home", caller.token.value().home)
                          .add("read_only", caller.token->is_read_only)
                          .add("expires", caller.token->expires)
                          .text()};
}

Result<HttpResponse> log_out(const ApiCall& call) {
  DROVER_TRY(const WebTokens revoked,
             call.change<WebTokens>(RevokeTokens{.name = call.caller().token.value().name}));
  return HttpResponse{json::web_token(revoked.tokens.at(0))};
}

Result<HttpResponse> show_status(const ApiCall& call) {
  DROVER_TRY(const ClusterView cluster, call.ask<ClusterView>(DescribeCluster{}));
  DROVER_TRY(const std::vector<WaitCount> waiting, count_waiting(call.client(), cluster));
  return HttpResponse{json::status(cluster, call.client().server_name(), "", waiting)};
}

Result<HttpResponse> show_node(const ApiCall& call) {
  const std::string name = call.text("name").value();
  DROVER_TRY(const ClusterView cluster, call.ask<ClusterView>(DescribeCluster{}));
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

/// The response to a change of the node or reservation with this name.
template <class Answer>
Result<HttpResponse> changed(const std::string& name, const Result<Answer>& answer) {
  return answer.map(
      [&](const Answer& /*done*/) { return HttpResponse{json::texts({{"name", name}})}; });
}

Operation managing(NodeAction action) {
  return [action](const ApiCall& call) -> Result<HttpResponse> {
    const std::string name = call.text("name").value();
    DROVER_TRY(const nlohmann::json body, call.fields(action == NodeAction::drain ? "note" : ""));
    return changed(name, call.change<Done>(ManageNode{action, name, body.value("note", "")}));
  };
}

Result<HttpResponse> list_backfill_windows(const ApiCall& call) {
  const auto text = [&](const char* name) { return call.text(name).value_or(""); };
  DROVER_TRY(const BackfillWindows found,
             call.ask<BackfillWindows>(ListBackfillWindows{{.group = text("group"),
                                                            .account = text("account"),
                                                            .queue = text("queue"),
                                                            .qos = text("qos")}}));
  return HttpResponse{json::openings(found)};
}

Result<HttpResponse> make_reservation(const ApiCall& call) {
  DROVER_TRY(const nlohmann::json body,
             call.fields("name start end count nodes allow accounts queues qos max_time note"));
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
  DROVER_TRY(const Reservations made, call.change<Reservations>(request));
  return HttpResponse{json::reservation(made.reservations.at(0)), 201};
}

Result<HttpResponse> remove_reservation(const ApiCall& call) {
  const std::string name = call.text("name").value();
  return changed(
      name, call.change<Reservations>(Reserve{.reservation = {.name = name}, .removes = true}));
}

Result<HttpResponse> reconfigure(const ApiCall& call, const Request& request) {
  return call.change<Reloaded>(request).map(
      [](const Reloaded& done) { return HttpResponse{json::reloaded(done)}; });
}

Result<HttpResponse> change_setting(const ApiCall& call) {
  DROVER_TRY(const nlohmann::json body, call.fields("value"));
  if (!body.contains("value")) {
    return fail(Fault::invalid, R"(give the value, as in {{"value":"4h"}}; null removes the key)");
  }
  const nlohmann::json& value = body["value"];
  const std::string written = value.is_string() ? value.get<std::string>() : value.dump();
  DROVER_TRY(const Override change,
             override_of(call.text("key").value(),
                         value.is_null() ? std::nullopt : std::optional(written)));
  return reconfigure(call, Configure{{change}});
}

Result<HttpResponse> reset_setting(const ApiCall& call) {
  DROVER_TRY(const SettingKey key, parse_setting_key(call.text("key").value()));
  return reconfigure(call, Configure{.resets = {key}});
}

std::string planned_run_json(const PlannedRun& run) {
  Json cores = Json::object();
  for (const NodeShare& share : run.shares) {
    cores[share.node] = share.resources.cores;
  }
  return Object()
      .add("id", run.user.empty() ? Json() : Json(to_string(run.job)))
      .add("name", json::unless_empty(run.name))
      .add("user", json::unless_empty(run.user))
      .add("running", run.has_started)
      .add("start", run.start)
      .add("end", run.end)
      .add("cores", cores)
      .text();
}

Result<HttpResponse> show_plan(const ApiCall& call) {
  DROVER_TRY(const Duration horizon, call.parsed("horizon", parse_duration, Duration(24h)));
  DROVER_TRY(const Plan plan, call.ask<Plan>(DescribePlan{horizon}));
  return HttpResponse{fmt::format(R"({{"cut_short":{},"jobs":{}}})", plan.is_cut_short,
                                  list_of(each_of(plan.runs, planned_run_json)).body)};
}

std::string moment_json(const MetricsSample& sample, const MetricsSample& before) {
  const double seconds = std::chrono::duration<double>(sample.time - before.time).count();
  const auto mean = [&](Gauge MetricsSample::* gauge, int64_t level) {
    return sample.changed && seconds > 0
               ? ((sample.*gauge).integral - (before.*gauge).integral) / seconds
               : static_cast<double>(level);
  };
  // Expiry may have taken the earlier sample, and with it the start of the integral.
  const auto bounded = [](double value, const Gauge& gauge) {
    return std::clamp(value, 0.0, static_cast<double>(gauge.peak));
  };
  return Object()
      .add("time", sample.time)
      .add("cores_used", sample.activity.busy_cores)
      .add("cores_mean",
           bounded(mean(&MetricsSample::cores, sample.activity.busy_cores), sample.cores))
      .add("cores_peak", sample.cores.peak)
      .add("running", sample.jobs.on_nodes())
      .add("queued", sample.jobs[State::queued])
      .add("queued_mean",
           bounded(mean(&MetricsSample::queued, sample.jobs[State::queued]), sample.queued))
      .add("queued_peak", sample.queued.peak)
      .add("started", sample.activity.first_starts)
      .add("waited", sample.activity.waited)
      .add("ended", sample.jobs.ended())
      .add("failed", sample.jobs[State::failed])
      .add("cancelled", sample.jobs[State::cancelled])
      .text();
}

Result<HttpResponse> list_activity(const ApiCall& call) {
  constexpr uint64_t kUsualSteps = 120;
  DROVER_TRY(const Duration period, call.parsed("period", parse_duration, Duration(1h)));
  DROVER_TRY(const uint64_t steps, call.number("steps", kUsualSteps, 1, limits::kSamplesPerQuery));
  DROVER_TRY(const MetricsHistory past,
             call.ask<MetricsHistory>(ReadMetrics{period, static_cast<uint32_t>(steps)}));
  const MetricsSample* before = &past.metrics_samples.front();
  return list_of(each_of(past.metrics_samples, [&](const MetricsSample& sample) {
    return moment_json(sample, *std::exchange(before, &sample));
  }));
}

Result<HttpResponse> list_budgets(const ApiCall& call) {
  DROVER_TRY(const Budgets all, call.ask<Budgets>(ListBudgets{}));
  return list_of(
      each_of(all.budgets, [](const BudgetView& one) { return json::budget(one, os::now()); }));
}

Result<HttpResponse> list_servers(const ApiCall& call) {
  DROVER_TRY(const ClusterView cluster, call.ask<ClusterView>(DescribeCluster{}));
  return list_of(each_of(cluster.servers.servers, json::server));
}

Result<HttpResponse> list_events(const ApiCall& call) {
  if (!call.text("after")) {
    return latest_event_cursor(call.client()).map([](uint64_t cursor) {
      return page_of("events", {}, cursor);
    });
  }
  DROVER_TRY(const uint64_t cursor, call.number("after", 0));
  DROVER_TRY(const EventPage page, events_after(call.client(), cursor));
  return page_of("events", each_of(page.rows, json::event), page.end);
}

Result<HttpResponse> list_audit_entries(const ApiCall& call) {
  DROVER_TRY(const uint64_t after, call.number("after", 0));
  DROVER_TRY(const AuditPage page, call.ask<AuditPage>(ReadAuditLog{after}));
  return page_of(
      "acts", each_of(page.audit_entries, json::audit_entry),
      page.audit_entries.empty() ? std::nullopt : std::optional(page.audit_entries.back().number));
}

Result<HttpResponse> report_usage(const ApiCall& call) {
  ReportQuery query{.user = call.text("user"), .campaign = call.text("campaign")};
  DROVER_TRY(query.by, call.parsed("by", parse_credential_list, query.by));
  DROVER_TRY(query.period, call.parsed("period", parse_period, query.period));
  DROVER_TRY(query.since, call.parsed("since", parse_past, query.since));
  DROVER_TRY(query.until, call.parsed("until", parse_past, query.until));
  DROVER_TRY(const UsageTable usage, fetch_usage(call.client(), query));
  return list_of(each_of(usage.rows(), json::usage));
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
      {"listOpenings", list_backfill_windows},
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
      {"reload", [](const ApiCall& call) { return reconfigure(call, Reload{}); }},
      {"listBudgets", list_budgets},
      {"listServers", list_servers},
      {"showPlan", show_plan},
      {"listActivity", list_activity},
      {"listEvents", list_events},
      {"listActs", list_audit_entries},
      {"reportUsage", report_usage},
      {"showMetrics", metrics},
  };
}

}  // namespace drover::frontend::web
