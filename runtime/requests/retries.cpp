#include "runtime/requests/retries.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "actors/job/job.hpp"
#include "actors/queue/admission.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "runtime/requests/request_changes.hpp"
#include "storage/selection.hpp"

namespace drover {
namespace {

constexpr StateSet kUnsuccessful = {State::failed, State::cancelled};

class RetryPlanner {
 public:
  RetryPlanner(const Caller& caller, const Retry& request, const ServerConfig& config,
               const Reader& reader, Time now)
      : caller_(&caller),
        request_(&request),
        policy_(&config.policy),
        reader_(&reader),
        now_(now),
        changer_(request.changes, caller, config, reader, now) {}

  Result<RetryOrder> plan() && {
    JobSelection selection = request_->selection;
    ListJobs& filter = selection.filter;
    // A job that was skipped is looked at too, since what it waited for may have been mended.
    is_for_failures_ = filter.states == kAllStates && filter.reasons.empty();
    filter.states = filter.states & kUnsuccessful;
    filter.ended_since = filter.ended_since.value_or(Time{});
    DROVER_CHECK(
        for_each_selected(*reader_, selection, std::bind_front(&RetryPlanner::select, this)));
    while (!to_look_at_.empty()) {
      for (const JobNumber job : std::exchange(to_look_at_, {})) {
        DROVER_CHECK(restore(job));
      }
    }
    return order();
  }

 private:
  /// What comes back of one job or array.
  struct Target {
    RetryOrder::Part part;
    std::set<std::optional<MemberIndex>> revived;
  };

  using Test = std::function<bool(std::optional<MemberIndex>, const JobStatus&)>;

  Result<> select(const JobDefinition& job, const JobStatus& status,
                  std::span<const JobRange> ranges) {
    if (const Result<> allowed = check_may_change(*caller_, job); !allowed) {
      return ranges.empty() && !request_->selection.filter.user ? Result<>{} : allowed;
    }
    const ListJobs& filter = request_->selection.filter;
    const StateSet states =
        is_for_failures_ ? StateSet{State::failed} : filter.states & kUnsuccessful;
    const bool is_whole = std::ranges::all_of(
        ranges, [](const JobRange& one) { return !one.members && !one.id.index; });
    if (is_for_failures_ && is_whole && status.states().contains(State::cancelled)) {
      to_look_at_.insert(job.number);
      if (!ranges.empty() && status.outcome.reason == Reason::dependency) {
        why_skipped_ =
            fmt::format("job {} was skipped, since {}; retry that job, and this one comes back",
                        value_of(job.number), status.outcome.detail);
      }
    }
    const Test is_selected = [&](std::optional<MemberIndex> index, const JobStatus& one) {
      return (!index || is_in_ranges(*index, ranges)) && meets(one, states, filter.reasons);
    };
    return revive(job, status, is_selected, is_whole && request_->changes.empty(), true);
  }

  /// Brings back what was skipped of a job, if nothing that it waits for rules that out any longer.
  Result<> restore(JobNumber number) {
    const auto job = reader_->definition(number);
    const auto status = reader_->record({number});
    if (!job || !status || !check_may_change(*caller_, *job) ||
        is_ruled_out(job->spec, std::nullopt)) {
      return {};
    }
    const Test comes_back = [&](std::optional<MemberIndex> index, const JobStatus& one) {
      return one.was_skipped_for_failure() && !(index && is_ruled_out(job->spec, index));
    };
    return revive(*job, *status, comes_back, !job->spec.has_dependencies(true), false);
  }

  [[nodiscard]] bool is_revived(const JobId& id) const {
    const auto target = targets_.find(id.number);
    return target != targets_.end() &&
           (!id.index || target->second.revived.contains(id.index) ||
            (target->second.part.retry.takes_untouched && !reader_->record(id)));
  }

  /// Judges the dependencies of a whole job, or else those of one member.
  [[nodiscard]] bool is_ruled_out(const JobSpec& spec, std::optional<MemberIndex> member) const {
    std::map<uint32_t, bool> is_group_possible;
    for (const Dependency& dependency : spec.dependencies) {
      if (dependency.memberwise != member.has_value()) {
        continue;
      }
      const JobId id = member ? JobId{dependency.parent.number, member} : dependency.parent;
      const auto parent = is_revived(id) ? std::optional(JobStatus{}) : reader_->status(id);
      const bool is_possible = parent && dependency_status_of(*parent).verdict(dependency) !=
                                             DependencyVerdict::impossible;
      if (dependency.group == 0 && !is_possible) {
        return true;
      }
      is_group_possible[dependency.group] |= is_possible;
    }
    return std::ranges::any_of(is_group_possible, [](const auto& group) { return !group.second; });
  }

  /// Adds the job, or each of its members, if it passes the test. `are_untouched_alike` says that
  /// one test will do for all the untouched members.
  Result<> revive(const JobDefinition& job, const JobStatus& status, const Test& test,
                  bool are_untouched_alike, bool takes_changes) {
    std::vector<Revival> found;
    bool takes_untouched = false;
    if (!status.array) {
      found.insert(found.end(), test(std::nullopt, status) ? 1 : 0, {std::nullopt, status.request});
    } else {
      takes_untouched = find_members(job, status, test, are_untouched_alike, found);
    }
    if (found.empty() && !takes_untouched) {
      return {};
    }
    DROVER_TRY(Target * target, target_of(job));
    const int64_t before = target->part.jobs;
    if (takes_untouched && !std::exchange(target->part.retry.takes_untouched, true)) {
      target->part.jobs += status.array.value().untouched;
    }
    for (Revival& revival : found) {
      if (!target->revived.insert(revival.index).second) {
        continue;
      }
      if (++revivals_ > limits::kJobsPerRetry) {
        return fail(Fault::over_limit,
                    "one retry can take {} jobs and members; select fewer, as in '12[1-500000]'",
                    limits::kJobsPerRetry);
      }
      Result<OwnRequest> request =
          takes_changes ? changer_.change(job, revival.request) : revival.request;
      if (!request) {
        return fail_at("job " + to_string(JobId{job.number, revival.index}), request.error());
      }
      target->part.retry.revivals.push_back({revival.index, std::move(*request)});
      ++target->part.jobs;
    }
    if (target->part.jobs > before) {
      std::ranges::copy(reader_->skipped_after(job.number),
                        std::inserter(to_look_at_, to_look_at_.end()));
    }
    return {};
  }

  /// Returns whether all the untouched members are taken, which are then not listed.
  bool find_members(const JobDefinition& job, const JobStatus& status, const Test& test,
                    bool are_untouched_alike, std::vector<Revival>& found) const {
    const JobSpec& spec = job.spec;
    const ArrayTally& tally = status.array.value();
    std::set<MemberIndex> touched;
    for (const auto which : {JobReader::Members::live, JobReader::Members::ended}) {
      reader_->for_each_member(job.number, which, 0,
                               [&](MemberIndex index, const JobStatus& member) {
                                 if (index >= tally.frontier) {
                                   touched.insert(index);
                                 }
                                 if (test(index, member)) {
                                   found.push_back({index, member.request});
                                 }
                                 return true;
                               });
    }
    const JobStatus untouched = untouched_status(spec, status);
    if (tally.untouched == 0 || !has_ended(untouched.state) || are_untouched_alike) {
      return tally.untouched > 0 && has_ended(untouched.state) && test(std::nullopt, untouched);
    }
    RowReader rows(*reader_, job.number);
    const IndexSet& indexes = spec.array.value().indexes;
    for (auto index = indexes.first_from(tally.frontier);
         index && found.size() <= limits::kJobsPerRetry; index = indexes.first_from(*index + 1)) {
      if (!touched.contains(*index) && test(index, untouched)) {
        found.push_back(
            {index, spec.varies_by_row() ? spec.sweep->request_of(rows.at(*index)) : OwnRequest{}});
      }
    }
    return false;
  }

  Result<Target*> target_of(const JobDefinition& job) {
    if (const auto known = targets_.find(job.number); known != targets_.end()) {
      return &known->second;
    }
    const JobSpec& spec = job.spec;
    const QueueConfig* queue = policy_->queue(spec.queue);
    if (queue == nullptr) {
      return fail(Fault::unknown_queue,
                  "the queue of job {0} is gone; use 'drover resubmit --queue NAME {0}'",
                  value_of(job.number));
    }
    if (spec.start_before && *spec.start_before <= now_) {
      return fail(Fault::wrong_state,
                  "the latest start of job {0} has passed; use 'drover resubmit {0}'",
                  value_of(job.number));
    }
    if (spec.command.is_interactive) {
      return fail(Fault::unsupported, "job {} was interactive, and cannot run again; leave it out",
                  value_of(job.number));
    }
    DROVER_CHECK(caller_->owns(job) ? check_access(*queue, *caller_) : Result<>{});
    Target& target = targets_[job.number];
    target.part = {.retry = {.job = job.number, .holds = request_->holds, .user = caller_->user},
                   .who = spec.credentials(job.owner),
                   .attachments = references_of(spec).attachments};
    return &target;
  }

  Result<RetryOrder> order() {
    if (targets_.empty() && !why_skipped_.empty()) {
      return fail(Fault::wrong_state, "{}", why_skipped_);
    }
    if (targets_.empty()) {
      return fail(Fault::wrong_state, "{}",
                  is_for_failures_
                      ? "nothing there has failed; add --state cancelled to retry what was "
                        "cancelled, or use 'drover resubmit'"
                      : "no job or member that failed or was cancelled meets that selection");
    }
    RetryOrder order{*caller_};
    std::set<std::string> queues;
    for (auto& [job, target] : targets_) {
      queues.insert(target.part.who.queue);
      order.parts.push_back(std::move(target.part));
    }
    order.route = {queues.begin(), queues.end()};
    return order;
  }

  const Caller* caller_;
  const Retry* request_;
  const Policy* policy_;
  const Reader* reader_;
  Time now_;
  RequestChanger changer_;
  bool is_for_failures_ = false;
  size_t revivals_ = 0;
  std::string why_skipped_;  ///< About one of the jobs that were named.
  std::map<JobNumber, Target> targets_;
  std::set<JobNumber> to_look_at_;  ///< Jobs that may have been skipped for one of the targets.
};

}  // namespace

Result<RetryOrder> prepare_retry(const Caller& caller, const Retry& request,
                                 const ServerConfig& config, const Reader& reader, Time now) {
  DROVER_CHECK(RequestChanger::check(request.changes));
  return RetryPlanner(caller, request, config, reader, now).plan();
}

}  // namespace drover
