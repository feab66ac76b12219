#include "runtime/queries/query_handler.hpp"

#include <algorithm>

#include "actors/system/recovery.hpp"
#include "config/server/credentials.hpp"
#include "config/server/overrides.hpp"
#include "core/base/assert.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/protocol/codec/wire_bulk.hpp"
#include "planner/explain/ranking.hpp"
#include "runtime/hook/hook.hpp"
#include "runtime/queries/check_queue.hpp"
#include "runtime/queries/cluster_view.hpp"
#include "runtime/queries/explain.hpp"
#include "runtime/queries/forecasts.hpp"
#include "runtime/queries/reservation_views.hpp"
#include "storage/history_pages.hpp"
#include "storage/listing.hpp"
#include "storage/step_listing.hpp"
#include "storage/summaries.hpp"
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

/// Whether the answer comes from a forecast, for which a sample of the queue is enough.
bool is_forecast(const Request& request, const Reader& snapshot) {
  if (const auto* query = std::get_if<Explain>(&request)) {
    const auto status = snapshot.status(snapshot.resolve(query->job));
    return status && !(status->states() & StateSet{State::queued, State::waiting}).empty();
  }
  return std::holds_alternative<ForecastJob>(request) ||
         std::holds_alternative<ListBackfillWindows>(request) ||
         std::holds_alternative<ListShares>(request) ||
         std::holds_alternative<DescribePlan>(request);
}

/// Answers one caller's queries from one snapshot, with no more than that caller may see. It has
/// one `answer` for each query in the table of requests.
class QueryHandler {
 public:
  QueryHandler(const Reader& snapshot, const ServerConfig& config, const ServerStatus& server,
               const Caller& caller, const std::optional<QueueSample>& sample, Time now)
      : reader_(&snapshot),
        config_(&config),
        server_(&server),
        caller_(&caller),
        sample_(&sample),
        now_(now) {}

  [[nodiscard]] Result<JobPage> answer(ListJobs query) const {
    const auto [shortest, longest] =
        std::ranges::minmax_element(config_->policy.queues, {}, &QueueConfig::listed_for);
    if (query.adds_recent) {
      query.ended_since = now_ - longest->listed_for;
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
      drop_those_not_recent(page, config_->policy, now_);
    }
    for (JobRow& row : page.jobs) {
      if (server_->usage->knows(row.id)) {
        JobStatus status = row.status.unpack().value();
        server_->usage->add_to(row.id, status);
        row.status = pack(status);
      }
    }
    return page;
  }

  [[nodiscard]] Result<MemberPage> answer(const ListMembers& query) const {
    DROVER_CHECK(check_sees({query.array}));
    DROVER_TRY(MemberPage page, list_members(*reader_, query, *caller_));
    for (Member& member : page.members) {
      server_->usage->add_to({query.array, member.index}, member.status);
    }
    return page;
  }

  [[nodiscard]] Result<Explanation> answer(const Explain& query) const {
    const JobId id = reader_->resolve(query.job);
    DROVER_CHECK(check_sees(id));
    DROVER_TRY(Explanation explanation, explain(*reader_, id, *caller_, forecaster(), now_));
    server_->usage->add_to(id, explanation.job.status);
    return explanation;
  }

  [[nodiscard]] Result<JobSummary> answer(const Summarise& query) const {
    return summarise(
        *reader_, query.selection,
        [&](const JobDefinition& job) { return sees_all() || caller_->owns(job); }, now_);
  }

  [[nodiscard]] Result<StepPage> answer(const ListSteps& query) const {
    return list_steps(*reader_, query, *caller_,
                      [&](const JobDefinition& job) { return sees_all() || caller_->owns(job); });
  }

  [[nodiscard]] Result<ExpectedStart> answer(const ForecastJob& query) const {
    DROVER_CHECK(check_queue(query.spec.queue, *config_));
    return forecaster().forecast_job(
        {.owner = caller_->user, .submitted = now_, .spec = query.spec});
  }

  [[nodiscard]] Result<Events> answer(const ListEvents& query) const {
    constexpr size_t kMostEvents = 10'000;
    const JobId id = reader_->resolve(query.job);
    DROVER_CHECK(check_sees(id));
    if (!reader_->status(id)) {
      return unknown_job(id);
    }
    return Events{reader_->events_of(id, kMostEvents)};
  }

  [[nodiscard]] Result<UseHistory> answer(const ReadUse& query) const {
    const JobId id = reader_->resolve(query.job);
    DROVER_CHECK(check_sees(id));
    const std::optional<JobStatus> status = reader_->status(id);
    if (!status) {
      return unknown_job(id);
    }
    return server_->usage->history_of({id, status->attempts}, now_);
  }

  [[nodiscard]] Result<Attachment> answer(const ReadAttachment& query) const {
    std::optional<std::string> content = reader_->attachment(caller_->user, query.digest);
    if (!content) {
      return fail(Fault::unknown_job, "that script or environment has left the history");
    }
    return Attachment{query.digest, std::move(*content)};
  }

  [[nodiscard]] Result<BackfillWindows> answer(const ListBackfillWindows& query) const {
    // Anyone may ask what another user could start. That user's groups are not known here, so only
    // the group in the request counts.
    Caller asker = *caller_;
    Credentials who = query.who;
    if (!who.user.empty() && who.user != asker.user) {
      asker = {.user = who.user, .groups = {who.group}};
    }
    who.user = asker.user;
    who.queue = who.queue.empty() ? config_->default_queue : who.queue;
    DROVER_CHECK(check_queue(who.queue, *config_));
    DROVER_CHECK(resolve_credentials(who, asker, config_->policy));
    return forecaster().describe_backfill_windows(who);
  }

  [[nodiscard]] Result<FairshareTree> answer(const ListShares& /*query*/) const {
    return forecaster().describe_shares();
  }

  [[nodiscard]] Result<Ranking> answer(const ListRanking& /*query*/) const {
    Ranking ranking = find_ranking(forecaster().forecast()->planner(), now_);
    std::erase_if(ranking.jobs, [&](const RankedJob& one) { return !check_sees({one.job}); });
    return ranking;
  }

  [[nodiscard]] Result<BlockedJobs> answer(const ListBlocked& /*query*/) const {
    const QueueSample listed =
        *sample_ ? **sample_ : forecaster().forecast()->planner().list_blocked();
    BlockedJobs blocked;
    for (const SampledJob& one : listed.jobs) {
      if (check_sees({one.job})) {
        blocked.jobs.push_back(one.job);
      }
    }
    return blocked;
  }

  [[nodiscard]] Result<Reservations> answer(const ListReservations& /*query*/) const {
    return list_reservations(*reader_, policy(), now_);
  }

  [[nodiscard]] Result<Configuration> answer(const ListSettings& /*query*/) const {
    return describe_configuration(*config_);
  }

  [[nodiscard]] Result<EventPage> answer(const ReadEvents& query) const {
    return read_events(*reader_, query.after,
                       sees_all() ? std::nullopt : std::optional(caller_->user));
  }

  [[nodiscard]] Result<AuditPage> answer(const ReadAuditLog& query) const {
    DROVER_CHECK(check_authority(*caller_, Authority::site_operator, "read the audit log"));
    return read_audit_log(*reader_, query.after);
  }

  [[nodiscard]] Result<MetricsHistory> answer(ReadMetrics query) const {
    if (query.steps > limits::kSamplesPerQuery) {
      return fail(Fault::over_limit, "a period may have at most {} steps",
                  limits::kSamplesPerQuery);
    }
    query.period = std::clamp(query.period, Duration(0), config_->history);
    return read_metrics(*reader_, query, now_);
  }

  [[nodiscard]] Result<Plan> answer(const DescribePlan& query) const {
    constexpr Duration kFarthest = std::chrono::days(366);
    if (query.horizon < Duration(0) || query.horizon > kFarthest) {
      return fail(Fault::over_limit, "a plan may look up to {} ahead", format_duration(kFarthest));
    }
    Plan plan = forecaster().describe_plan(query.horizon);
    for (PlannedRun& run : plan.runs) {
      if (!sees_all() && run.user != caller_->user) {
        run.job = {};
        run.name = run.user = "";
      }
    }
    return plan;
  }

  [[nodiscard]] Result<WebTokens> answer(const ListTokens& query) const {
    DROVER_CHECK(check_authority(*caller_,
                                 query.is_for_everyone ? Authority::manager : Authority::user,
                                 "list everyone's tokens"));
    WebTokens found{
        reader_->tokens(query.is_for_everyone ? std::nullopt : std::optional(caller_->user))};
    std::erase_if(found.tokens, [&](const WebToken& one) { return one.expires <= now_; });
    return found;
  }

  [[nodiscard]] Result<CallerView> answer(const DescribeCaller& /*query*/) const {
    return CallerView{
        caller_->user, caller_->host, caller_->authority,
        caller_->token ? reader_->token(caller_->user, *caller_->token) : std::nullopt,
        config_->web_url};
  }

  [[nodiscard]] Result<UsageSums> answer(SumUsage query) const {
    if (!sees_all() && query.user.value_or(caller_->user) != caller_->user) {
      return UsageSums{};
    }
    if (!sees_all()) {
      query.user = caller_->user;
    }
    return sum_usage(*reader_, query, now_);
  }

  [[nodiscard]] Result<Budgets> answer(const ListBudgets& /*query*/) const {
    Budgets all = forecaster().describe_budgets();
    std::erase_if(all.budgets,
                  [&](const BudgetView& one) { return !sees_account(one.budget.account); });
    return all;
  }

  [[nodiscard]] Result<LedgerPage> answer(const ReadLedger& query) const {
    if (!sees_account(query.account) || printable(query.account) != query.account ||
        (!config_->policy.has_budget(query.account) &&
         std::ranges::count(reader_->budgets(), query.account, &Budget::account) == 0)) {
      return fail(Fault::unknown_name,
                  "there is no budget {} that you may see; 'drover balance' lists them",
                  quote(query.account));
    }
    return reader_->ledger(query);
  }

  [[nodiscard]] Result<HookTrial> answer(const TryHook& query) const {
    return try_hook(query, *caller_, *config_, now_);
  }

  [[nodiscard]] Result<ClusterView> answer(const DescribeCluster& /*query*/) const {
    ClusterView view = view_cluster(*reader_, policy(), config_->default_queue, sees_all(), now_);
    view.server_started = server_->started;
    view.servers = server_->view_servers ? server_->view_servers() : ServersView{};
    view.refusal = server_->refusal;
    view.is_read_only = server_->refusal.has_value();
    for (NodeView& node : view.nodes) {
      // A read-only server lets no agent in, but cannot write that to the store.
      node.record.state = view.is_read_only ? NodeState::down : node.record.state;
    }
    if (const Result<> room = server_->check_room({}); !room) {
      view.refusal = room.error();
    }
    return view;
  }

  [[nodiscard]] Result<std::variant<GatewayMessage, PlannerMessage>> ask_planner(
      ListWaitReasons query) const {
    if (query.jobs.size() > limits::kIdsPerQuery) {
      return fail(Fault::over_limit, "one query may name at most {} jobs", limits::kIdsPerQuery);
    }
    if (server_->refusal) {
      // A read-only server has no planner, and starts nothing.
      const WaitReasons stopped{
          std::vector(query.jobs.size(), WaitReason{WaitCause::queue_stopped})};
      return Answer{caller_->request, pack(Response(stopped))};
    }
    std::ranges::replace_if(
        query.jobs, [&](JobNumber job) { return !check_sees({job}); }, JobNumber{});
    return WaitReasonsQuery{caller_->request, std::move(query)};
  }

  /// Finds the jobs that have ended already. The gateway sends the response when the last one ends.
  /// It was listening for their ends before this lookup began, so it misses none.
  [[nodiscard]] Result<JobsEnded> find_ended(const Await& await) const {
    JobsEnded ended{.found_for = caller_->request};
    for (const JobId& id : await.jobs) {
      const auto status = reader_->status(id);
      if (!status) {
        return unknown_job(id);
      }
      if (has_ended(status->state)) {
        ended.jobs.push_back(id);
      }
    }
    return ended;
  }

 private:
  [[nodiscard]] bool sees_all() const {
    return !config_->has_private_jobs || caller_->authority != Authority::user;
  }

  [[nodiscard]] bool sees_account(const std::string& account) const {
    const std::optional<People>& members =
        config_->policy.job_policy(Credential::account, account).allow;
    return sees_all() || (members && is_among(*caller_, *members));
  }

  [[nodiscard]] Result<> check_sees(const JobId& job) const {
    if (const auto found = sees_all() ? std::nullopt : reader_->definition(job.number);
        found && !caller_->owns(*found)) {
      return unknown_job(job);
    }
    return {};
  }

  [[nodiscard]] Policy policy() const { return policy_in_force(config_->policy, *reader_); }
  [[nodiscard]] Forecaster forecaster() const { return {*reader_, policy(), *sample_, now_}; }

  const Reader* reader_;
  const ServerConfig* config_;
  const ServerStatus* server_;
  const Caller* caller_;
  const std::optional<QueueSample>* sample_;
  Time now_;
};

}  // namespace

Result<std::variant<GatewayMessage, PlannerMessage>> answer_query(
    const Request& request, const Caller& caller, const std::optional<QueueSample>& sample,
    const Reader& snapshot, const ServerConfig& config, const ServerStatus& server, Time now) {
  const QueryHandler handler(snapshot, config, server, caller, sample, now);
  // A read-only server has no planner to ask.
  if (const bool is_of_blocked_jobs = std::holds_alternative<ListBlocked>(request);
      !sample && !server.refusal &&
      (is_of_blocked_jobs || (is_forecast(request, snapshot) && needs_sample(snapshot)))) {
    return SampleWanted{{caller, pack(request)}, is_of_blocked_jobs};
  }
  return std::visit(
      [&]<class Kind>(const Kind& query) -> Result<std::variant<GatewayMessage, PlannerMessage>> {
        constexpr RequestRules kRules = RowOf<Kind>::kRules;
        if constexpr (kRules.is_change() || kRules.lane == RequestLane::gateway) {
          DROVER_UNREACHABLE();
        } else if constexpr (std::is_same_v<Kind, Await>) {
          return handler.find_ended(query);
        } else if constexpr (std::is_same_v<Kind, ListWaitReasons>) {
          return handler.ask_planner(query);
        } else {
          DROVER_TRY(ResponseTo<Kind> response, handler.answer(query));
          return Answer{caller.request, pack(Response(std::move(response)))};
        }
      },
      request);
}

}  // namespace drover
