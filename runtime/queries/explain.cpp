#include "runtime/queries/explain.hpp"

#include <algorithm>

#include "actors/job/job.hpp"
#include "actors/node/node.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "core/model/node/placement.hpp"
#include "core/model/status/outcome_text.hpp"
#include "planner/explain/diagnosis.hpp"
#include "planner/explain/forecast.hpp"
#include "runtime/queries/forecasts.hpp"
#include "runtime/queries/open_dependencies.hpp"
#include "storage/listing.hpp"

namespace drover {
namespace {

std::string some_of(std::vector<std::string> nodes) {
  constexpr size_t kNamed = 4;
  if (const size_t count = nodes.size(); count > kNamed + 1) {
    nodes.resize(kNamed);
    nodes.push_back(fmt::format("and {} more", count - kNamed));
  }
  return join(nodes, ", ");
}

class Explainer {
 public:
  Explainer(const Reader& reader, const Forecaster& forecaster, JobView job, Time now)
      : reader_(&reader),
        policy_(&forecaster.policy()),
        forecaster_(&forecaster),
        now_(now),
        result_{.job = std::move(job)} {}

  Explanation explain() && {
    switch (status().state) {
      case State::queued:
        explain_queued();
        add_last_attempt();
        break;
      case State::held:
        result_.cause = why_held();
        add_last_attempt();
        break;
      case State::waiting:
        explain_waiting();
        add_last_attempt();
        break;
      case State::running:
      case State::suspended:
      case State::exiting:
        explain_on_node();
        break;
      case State::succeeded:
      case State::failed:
      case State::cancelled:
        explain_ended();
        break;
      case State::kCount:
        DROVER_UNREACHABLE();
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] const JobSpec& spec() const { return result_.job.definition.spec; }
  [[nodiscard]] const JobStatus& status() const { return result_.job.status; }
  /// The status of the job itself or, for a member, of its array.
  [[nodiscard]] JobStatus whole() const { return reader_->record({result_.job.id.number}).value(); }

  [[nodiscard]] Demand own_demand() const {
    return demand_of(result_.job.definition, whole(), status().next_request());
  }

  void add_last_attempt() {
    if (!status().array && status().attempts > 0) {
      result_.cause +=
          fmt::format(" Attempt {} {}.", status().attempts, describe(status().outcome));
    }
  }

  void explain_ended() {
    result_.cause = fmt::format("It {}.", describe_end(status()));
    if (const auto undelivered = describe_undelivered(result_.job.id, status())) {
      result_.cause += fmt::format(" But {}.", *undelivered);
    }
  }

  void explain_on_node() {
    if (status().array && status().state_counts()[State::queued] > 0) {
      explain_queued();
    }
    result_.cause =
        why_running() + (result_.cause.empty() ? "" : " As for the next member: " + result_.cause);
  }

  [[nodiscard]] std::string why_held() const {
    const std::string id = to_string(result_.job.id);
    const std::optional<SystemHold> system = status().system_hold;
    std::vector<std::string> causes;
    if (system == SystemHold::uid_changed) {
      causes.push_back(fmt::format(
          "It is on hold, because {0} has a new user id. A manager runs 'drover user keep {0}' if "
          "that is the same person, and otherwise 'drover user retire {0}'.",
          result_.job.definition.owner));
    } else if (system == SystemHold::may_have_run) {
      causes.push_back(fmt::format(
          "It is on hold, because the store was restored or repaired and it may have run already. "
          "'drover release {}' lets it run.",
          id));
    }
    if (status().is_held_by_operator || system == SystemHold::command) {
      causes.emplace_back("An operator has put it on hold, and only an operator can release it.");
    }
    if (whole().array.value_or(ArrayTally{}).is_held_for_failures) {
      return fmt::format(
          "{0}It is on hold, because its array has reached its limit of {1}. 'drover retry {2}' "
          "runs the failed members again and goes on, and 'drover release {2}' only goes on.",
          causes.empty() ? "" : join(causes, " ") + " ",
          counted(spec().array.value().max_failures.value_or(0), "failure"),
          value_of(result_.job.id.number));
    }
    if (causes.empty()) {
      return fmt::format("It is on hold. 'drover release {}' lets it run.", id);
    }
    if (status().is_held_by_user) {
      causes.emplace_back("Its owner has put it on hold too.");
    }
    return join(causes, " ");
  }

  [[nodiscard]] std::string why_running() const {
    if (status().array) {
      return fmt::format("Of its {}, {}.", counted(spec().size(), "member"),
                         describe(status().state_counts()));
    }
    std::vector<std::string> nodes;
    std::vector<std::string> absent;
    for (const NodeShare& share : status().allocation.value().shares) {
      if (!share.is_vacated) {
        nodes.push_back(share.node);
        if (reader_->node(share.node).value_or(NodeRecord{}).state == NodeState::down) {
          absent.push_back(share.node);
        }
      }
    }
    std::string text = status().state == State::exiting
                           ? fmt::format("It {}, and its processes on {} are being stopped.",
                                         describe(status().outcome), some_of(nodes))
                           : how_it_runs(some_of(nodes));
    if (absent.empty()) {
      return text;
    }
    const bool is_given_up =
        policy_->lease && is_safe_to_give_up(spec(), status().state == State::exiting);
    return fmt::format(
        "{} The agent on {} is not connected. {}", text, some_of(absent),
        is_given_up
            ? fmt::format("Unless it is back within its lease of {}, this attempt is given up.",
                          format_duration(*policy_->lease))
            : "The job's end cannot be seen until it is back, or an operator runs 'drover "
              "abandon'.");
  }

  [[nodiscard]] std::string how_it_runs(const std::string& nodes) const {
    const std::optional<Duration> limit = status().time_limit(spec());
    const PreemptionRequest preemption = status().preemption.value_or(PreemptionRequest{});
    const std::string ran =
        format_duration(status().run_time(now_).value()) +
        (limit ? " of at most " + format_duration(*limit) : ", with no time limit");
    if (status().is_suspended_for_owner) {
      return fmt::format(
          "It is suspended while the owner of {} is there. It goes on if they leave, or else is "
          "queued again. It has run for {}.",
          nodes, ran);
    }
    if (status().is_paused) {
      return fmt::format(
          "An operator has suspended it on {}, where it keeps its cores. It has run for {}.", nodes,
          ran);
    }
    if (preemption.is_suspended) {
      return fmt::format(
          "It is suspended on {} for {}, and goes on once its cores are free. It has run for {}.",
          nodes, preemption.beneficiary, ran);
    }
    std::string text = fmt::format("It has been running on {} for {}.", nodes, ran);
    if (preemption.requeues()) {
      text += fmt::format(" It is being preempted by {}, and will be queued again.",
                          preemption.beneficiary);
    } else if (preemption.eviction == Eviction::overtime) {
      text += fmt::format(" It may not run past that, because {} needs its room.",
                          preemption.beneficiary);
    } else if (const auto longest = spec().extended_limit()) {
      text += fmt::format(" It may run on, for {} in all, until a promised start needs its room.",
                          format_duration(*longest));
    }
    return text;
  }

  void explain_waiting() {
    auto [awaited, hopeless] = find_open_dependencies(result_.job, *reader_, now_);
    const bool depends_on_others = !awaited.empty();
    if (hopeless && (depends_on_others || spec().waits_when_impossible)) {
      result_.cause =
          fmt::format("It waits for {}, which can no longer happen. {}", to_string(*hopeless),
                      spec().waits_when_impossible
                          ? "It stays until it is cancelled, or its dependencies are changed."
                          : "It will be cancelled once the jobs that it waits for have ended.");
      result_.forecast = "it will not run";
      return;
    }
    if (status().retry_at > now_) {
      awaited.push_back(
          fmt::format("its next try, {} from now", format_duration(*status().retry_at - now_)));
    }
    if (spec().start_after > now_) {
      awaited.push_back(
          fmt::format("its start time, {} from now", format_duration(*spec().start_after - now_)));
    }
    if (const auto& throttle = spec().throttle; awaited.empty() && throttle) {
      result_.cause = fmt::format(
          "It waits for its turn, since only {} of the category {} may go ahead at a time.",
          counted(throttle->most, "step"), throttle->name);
      result_.forecast = "it depends on other jobs";
      return;
    }
    if (awaited.empty() && status().array && spec().may_delay_retries()) {
      result_.cause = "Its members wait for their next try; ask about one of them to see how long.";
      result_.forecast = "each member has a time of its own";
      return;
    }
    result_.cause = awaited.empty() ? "Its wait is just ending."
                                    : fmt::format("It waits for {}.", join(awaited, ", and for "));
    if (depends_on_others) {
      result_.forecast = "it depends on other jobs";
    } else {
      const std::unique_ptr<Forecast> forecast = forecaster_->forecast(result_.job.id.number);
      Demand demand = own_demand();
      demand.starts = 1;
      demand.since =
          std::max({now_, spec().start_after.value_or(now_), status().retry_at.value_or(now_)});
      forecast->add_arrival(demand);
      forecast->begin(demand.job, members_ahead());
      estimate_start(*forecast);
    }
  }

  void explain_queued() {
    if (policy_->restoration) {
      result_.cause =
          "The server was restored from a backup, and starts nothing until an operator has run "
          "'drover review'.";
      result_.forecast = "no job may start";
      return;
    }
    if (const JobStatus& job = status();
        job.launched_ahead() > 0 &&
        std::cmp_equal(job.launched_ahead(), job.state_counts()[State::queued])) {
      result_.cause =
          "It has been sent to a node, and starts when the job before it there ends. If that takes "
          "longer than launch_ahead, it waits here again.";
      result_.forecast = "it depends on that job";
      return;
    }
    const Demand demand = own_demand();
    explain_if_shut_out(demand.needs.footprint);
    if (result_.cause.empty() || !demand.elsewhere.empty()) {
      consult_planner(demand);
    }
    if (!demand.elsewhere.empty() && result_.expected_start != now_) {
      result_.cause =
          fmt::format("It starts in whichever of the queues {} has room first. In {}: {}",
                      join(spec().queue_names(), ", "), spec().queue, result_.cause);
    }
  }

  /// Gives the cause if no turn of the job's could come in its present queue, as things stand.
  void explain_if_shut_out(const Footprint& asked) {
    if (const QueueConfig* queue = policy_->queue(spec().queue); queue->max_running() == 0) {
      result_.cause =
          fmt::format("Queue {} is stopped; 'drover config' shows by which setting.", queue->name);
      result_.forecast = "no job of that queue may start";
      return;
    }

    std::vector<std::string> not_up;
    std::vector<std::string> without_account;
    FitChecker with_account(policy_->licences);
    FitChecker empty(policy_->licences);
    FitChecker occupied(policy_->licences);
    for (const NodeRecord& node : reader_->nodes()) {
      if (node.state == NodeState::occupied) {
        occupied.set(node, node.capacity);
      }
      if (node.can_be_woken() || node.power.phase == PowerPhase::stopping) {
        const NodeRecord planned = node.as_planned();
        empty.set(planned, planned.capacity);
        with_account.set(planned, planned.capacity);
      } else if (node.state == NodeState::up) {
        empty.set(node, node.capacity);
        const auto missing = std::ranges::find(node.missing_accounts, result_.job.definition.owner,
                                               &MissingAccount::user);
        missing == node.missing_accounts.end()
            ? with_account.set(node, node.capacity)
            : without_account.push_back(fmt::format("{} ({})", node.name, missing->detail));
      } else {
        not_up.push_back(fmt::format("{} ({})", node.name, node.condition(false)));
      }
    }
    if (!empty.has_room_for(asked) && occupied.has_room_for(asked)) {
      result_.cause = "The desktops that could take it are kept for their owners.";
      result_.forecast = "nobody knows when they will be free";
      return;
    }
    if (!empty.has_room_for(asked)) {
      result_.cause =
          empty.nodes().empty()
              ? "No node is up. 'drover nodes' shows why, and 'drover up' starts the agent."
              : fmt::format("It needs {}, but among the nodes that are up, {}.", to_string(asked),
                            empty.shortfall(asked));
      result_.cause += not_up.empty() || empty.nodes().empty()
                           ? ""
                           : fmt::format(" Not up: {}.", some_of(not_up));
      result_.forecast = "no node can take it";
      return;
    }
    if (!with_account.has_room_for(asked)) {
      result_.cause = fmt::format(
          "Its owner has no usable account on {}. It is tried there again every few minutes, and "
          "at "
          "once after 'drover resume' of the node.",
          some_of(without_account));
      result_.forecast = "no node can take it";
    }
  }

  void consult_planner(const Demand& demand) {
    const std::unique_ptr<Forecast> forecast = forecaster_->forecast(result_.job.id.number);
    const uint64_t own_members = members_ahead();
    const bool starts_now = forecast->begin(demand.job, own_members);
    Diagnosis diagnosis = diagnose(forecast->planner(), demand, forecaster_->is_estimate());
    result_.is_estimate = forecaster_->is_estimate() && !starts_now;
    result_.priority = std::move(diagnosis.priority);
    result_.jobs_ahead = starts_now ? 0 : diagnosis.jobs_ahead + own_members;
    if (starts_now) {
      result_.cause = "It is about to start.";
    } else if (spec().array && spec().array->max_running &&
               whole().state_counts().on_nodes() >= *spec().array->max_running) {
      result_.cause = fmt::format("Its array may run {} at a time, and that many are running.",
                                  counted(*spec().array->max_running, "member"));
    } else if (result_.cause.empty()) {
      result_.cause = std::move(diagnosis.cause);
      result_.remedies = std::move(diagnosis.remedies);
    }
    diagnosis.hopeless&& demand.elsewhere.empty()
        ? static_cast<void>(result_.forecast = *diagnosis.hopeless)
        : estimate_start(*forecast);
  }

  /// The number of queued members of the same array that will start before this one.
  [[nodiscard]] uint64_t members_ahead() const {
    const JobId& id = result_.job.id;
    if (!id.index) {
      return 0;
    }
    const ArrayTally tally = whole().array.value();
    const IndexSet& indexes = spec().array.value().indexes;
    int64_t untouched =
        indexes.count_below(*id.index) - indexes.count_below(std::min(tally.frontier, *id.index));
    int64_t queued = 0;
    const auto count = [&](MemberIndex index, const JobStatus& member) {
      if (index < *id.index) {
        untouched -= index >= tally.frontier ? 1 : 0;
        queued += member.state == State::queued ? 1 : 0;
      }
      return index < *id.index;
    };
    reader_->for_each_member(id.number, JobReader::Members::live, 0, count);
    reader_->for_each_member(id.number, JobReader::Members::ended, tally.frontier, count);
    return static_cast<uint64_t>(queued + (tally.untouched_state == State::queued ? untouched : 0));
  }

  void estimate_start(Forecast& forecast) {
    const auto [start, why_unknown, is_estimate] = forecast.run();
    result_.is_estimate = is_estimate || (forecaster_->is_estimate() && start != now_);
    result_.expected_start = start;
    result_.forecast = why_unknown;
  }

  const Reader* reader_;
  const Policy* policy_;
  const Forecaster* forecaster_;
  Time now_;
  Explanation result_;
};

}  // namespace

Result<Explanation> explain(const Reader& reader, const JobId& id, const Caller& viewer,
                            const Forecaster& forecaster, Time now) {
  auto job = find_job(reader, id);
  if (!job) {
    return unknown_job(id);
  }
  constexpr size_t kAttemptsShown = 10;
  std::vector<JobStatus> attempts;
  if (!job->status.array) {
    attempts = reader.earlier_attempts(id, kAttemptsShown);
    // A record numbered 0 sums up the attempts from before the store kept one for each, and is not
    // shown.
    std::erase_if(attempts, [](const JobStatus& attempt) { return attempt.attempts == 0; });
  }
  if (!viewer.owns(job->definition)) {
    job->definition.redact();
    job->status.redact(viewer.is_staff());
    std::ranges::for_each(attempts, [&](JobStatus& one) { one.redact(viewer.is_staff()); });
  }
  Explanation explanation = Explainer(reader, forecaster, std::move(*job), now).explain();
  explanation.earlier_attempts = std::move(attempts);
  return explanation;
}

}  // namespace drover
