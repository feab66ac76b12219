#include "runtime/queries/query_handler.hpp"

#include <algorithm>

#include "actors/system/recovery.hpp"
#include "config/server/credentials.hpp"
#include "config/server/overrides.hpp"
#include "core/base/limits.hpp"
#include "core/protocol/codec/wire_bulk.hpp"
#include "os/host.hpp"
#include "planner/explain/ranking.hpp"
#include "runtime/queries/explain.hpp"
#include "runtime/queries/forecasts.hpp"
#include "runtime/requests/reservations.hpp"
#include "runtime/requests/submissions.hpp"
#include "storage/history_pages.hpp"
#include "storage/listing.hpp"
#include "storage/usage_sums.hpp"

namespace drover {
namespace {

void drop_those_not_recent(JobPage& page, const Policy& policy, Time now) {
  std::erase_if(page.jobs, [&](const JobRow& row) {
    const JobView job = row.unpack().value();
    const QueueConfig* queue = policy.queue(job.definition.spec.queue);
    return has_ended(job.status.state) && queue != nullptr &&
           job.status.ended <= now - queue->listed_for;
  });
}

}  // namespace

bool QueryHandler::sees_all() const {
  return !config_->has_private_jobs || caller_->authority != Authority::user;
}

Result<> QueryHandler::check_sees(const JobId& job) const {
  if (const auto found = sees_all() ? std::nullopt : reader_->definition(job.number);
      found && !caller_->owns(*found)) {
    return unknown_job(job);
  }
  return {};
}

Policy QueryHandler::policy() const { return policy_in_force(config_->policy, *reader_); }

Result<JobPage> QueryHandler::answer(ListJobs query) const {
  const Time now = os::now();
  const auto [shortest, longest] =
      std::ranges::minmax_element(config_->policy.queues, {}, &QueueConfig::listed_for);
  if (query.adds_recent) {
    query.ended_since = now - longest->listed_for;
  }
  if (!sees_all() && query.ids.empty()) {
    query.user = query.user.value_or(caller_->user);
  }
  DROVER_TRY(JobPage page, list_jobs(*reader_, query, *caller_));
  if (!sees_all()) {
    std::erase_if(page.jobs, [&](const JobRow& row) {
      const bool is_hidden =
          !caller_->owns(decode_start<JobOwnership>(row.definition.bytes).value());
      if (is_hidden && !query.ids.empty()) {
        page.unknown.push_back(row.id);
      }
      return is_hidden;
    });
  }
  if (query.adds_recent && shortest->listed_for != longest->listed_for) {
    drop_those_not_recent(page, config_->policy, now);
  }
  for (JobRow& row : page.jobs) {
    if (usage_->knows(row.id)) {
      JobStatus status = row.status.unpack().value();
      usage_->add_to(row.id, status);
      row.status = pack(status);
    }
  }
  return page;
}

Result<MemberPage> QueryHandler::answer(const ListMembers& query) const {
  DROVER_CHECK(check_sees({query.array}));
  DROVER_TRY(MemberPage page, list_members(*reader_, query, *caller_));
  for (Member& member : page.members) {
    usage_->add_to({query.array, member.index}, member.status);
  }
  return page;
}

Result<Explanation> QueryHandler::answer(const Explain& query) const {
  const JobId id = reader_->resolve(query.job);
  DROVER_CHECK(check_sees(id));
  DROVER_TRY(Explanation explanation, explain(*reader_, policy(), id, *caller_, os::now()));
  usage_->add_to(id, explanation.job.status);
  return explanation;
}

Result<Events> QueryHandler::answer(const ListEvents& query) const {
  constexpr size_t kMostEvents = 10'000;
  const JobId id = reader_->resolve(query.job);
  DROVER_CHECK(check_sees(id));
  if (!reader_->status(id)) {
    return unknown_job(id);
  }
  return Events{reader_->events_of(id, kMostEvents)};
}

Result<Attachment> QueryHandler::answer(const ReadAttachment& query) const {
  std::optional<std::string> content = reader_->attachment(caller_->user, query.digest);
  if (!content) {
    return fail(Fault::unknown_job, "none of your live jobs has that script or environment");
  }
  return Attachment{query.digest, std::move(*content)};
}

Result<BackfillWindows> QueryHandler::answer(const ListBackfillWindows& query) const {
  // Anyone may ask what another could start, but only in that user's usual name.
  Caller asker = *caller_;
  Credentials who = query.who;
  if (!who.user.empty() && who.user != asker.user) {
    asker = {.user = who.user, .groups = {who.group}};
  }
  who.user = asker.user;
  who.queue = who.queue.empty() ? config_->default_queue : who.queue;
  DROVER_CHECK(check_queue(who.queue, *config_));
  DROVER_CHECK(resolve_credentials(who, asker, config_->policy));
  return describe_backfill_windows(*reader_, policy(), who, os::now());
}

Result<FairshareTree> QueryHandler::answer(const ListShares& /*query*/) const {
  return describe_shares(*reader_, policy(), os::now());
}

Result<Ranking> QueryHandler::answer(const ListRanking& /*query*/) const {
  const Time now = os::now();
  Ranking ranking = find_ranking(forecast_from(*reader_, policy(), now)->planner(), now);
  std::erase_if(ranking.jobs, [&](const RankedJob& one) { return !check_sees({one.job}); });
  return ranking;
}

Result<Reservations> QueryHandler::answer(const ListReservations& /*query*/) const {
  return list_reservations(*reader_, policy(), os::now());
}

Result<Configuration> QueryHandler::answer(const ListSettings& /*query*/) const {
  return describe_configuration(*config_);
}

Result<EventPage> QueryHandler::answer(const ReadEvents& query) const {
  return read_events(*reader_, query.after,
                     sees_all() ? std::nullopt : std::optional(caller_->user));
}

Result<AuditPage> QueryHandler::answer(const ReadAuditLog& query) const {
  DROVER_CHECK(check_authority(*caller_, Authority::site_operator, "read the audit log"));
  return read_audit_log(*reader_, query.after);
}

Result<MetricsHistory> QueryHandler::answer(ReadMetrics query) const {
  if (query.steps > limits::kSamplesPerQuery) {
    return fail(Fault::over_limit, "a period may have at most {} steps", limits::kSamplesPerQuery);
  }
  query.period = std::clamp(query.period, Duration(0), config_->history);
  return read_metrics(*reader_, query, os::now());
}

Result<Plan> QueryHandler::answer(const DescribePlan& query) const {
  constexpr Duration kFarthest = std::chrono::days(366);
  if (query.horizon < Duration(0) || query.horizon > kFarthest) {
    return fail(Fault::over_limit, "a plan may look up to {} ahead", format_duration(kFarthest));
  }
  Plan plan = describe_plan(*reader_, policy(), query.horizon, os::now());
  for (PlannedRun& run : plan.runs) {
    if (!sees_all() && run.user != caller_->user) {
      run.job = {};
      run.name = run.user = "";
    }
  }
  return plan;
}

Result<WebTokens> QueryHandler::answer(const ListTokens& query) const {
  DROVER_CHECK(check_authority(*caller_,
                               query.is_for_everyone ? Authority::manager : Authority::user,
                               "list everyone's tokens"));
  WebTokens found{
      reader_->tokens(query.is_for_everyone ? std::nullopt : std::optional(caller_->user))};
  std::erase_if(found.tokens,
                [now = os::now()](const WebToken& one) { return one.expires <= now; });
  return found;
}

Result<CallerView> QueryHandler::answer(const DescribeCaller& /*query*/) const {
  return CallerView{caller_->user, caller_->host, caller_->authority,
                    caller_->token ? reader_->token(caller_->user, *caller_->token) : std::nullopt,
                    config_->web_url};
}

Result<UsageSums> QueryHandler::answer(SumUsage query) const {
  if (!sees_all() && query.user.value_or(caller_->user) != caller_->user) {
    return UsageSums{};
  }
  if (!sees_all()) {
    query.user = caller_->user;
  }
  return sum_usage(*reader_, query, os::now());
}

ClusterView QueryHandler::cluster() const {
  const Policy in_force = policy();
  ClusterView view{.nodes = view_nodes(*reader_),
                   .licences = in_force.licences,
                   .licences_used = in_force.licences.amounts.empty() ? NamedAmounts{}
                                                                      : licences_in_use(*reader_),
                   .now = os::now(),
                   .release = DROVER_VERSION,
                   .restoration = in_force.restoration};
  const std::vector<QueueCounts> queue_counts = reader_->queue_counts();
  for (const QueueConfig& queue : in_force.queues) {
    const auto state_counts = std::ranges::find(queue_counts, queue.name, &QueueCounts::queue);
    view.queues.push_back(
        {queue, queue.name == config_->default_queue,
         state_counts == queue_counts.end() ? StateCounts{} : state_counts->jobs});
  }
  for (NodeView& node : view.nodes) {
    if (!sees_all()) {
      node.occupants.clear();
      node.record.unknown_attempts.clear();
    }
  }
  for (const NodeConfig& declared : in_force.nodes) {
    if (!reader_->node(declared.name)) {
      view.nodes.push_back({expected_node(declared)});
    }
  }
  std::ranges::sort(view.nodes, {},
                    [](const NodeView& node) -> const std::string& { return node.record.name; });
  return view;
}

}  // namespace drover
