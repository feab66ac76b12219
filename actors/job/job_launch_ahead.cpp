// The part of Job that deals with launches that are sent to a node before their resources are free.
// docs/contributing/launching-ahead.md describes the whole exchange.

#include <utility>

#include "actors/job/job_step.hpp"
#include "core/model/status/lifecycle.hpp"

namespace drover {
namespace {

template <class... Kinds>
bool is_one_of(const JobMessage& message) {
  return (std::holds_alternative<Kinds>(message) || ...);
}

}  // namespace

void Job::launch_ahead(Index index, const Offer& offer, Step& step) {
  change(index, step, [&](JobStatus& job) {
    job.ahead = LaunchAhead{offer.allocation, step.now};
    JobStatus started = job;
    lifecycle::start_launched(started);
    Launch launch = launch_of({definition_.number, index}, definition_.owner, started, 0);
    launch.link.value().patience = offer.patience;
    step.to_nodes.emplace_back(offer.allocation.shares.front().node, std::move(launch));
  });
}

void Job::on(const LaunchOutcome& outcome, Step& step) {
  const Index index = outcome.attempt.job.index;
  if (const JobStatus* found = find_launched_ahead(index);
      found != nullptr && found->ahead.value().allocation.id == outcome.allocation) {
    if (outcome.has_started) {
      change(index, step, lifecycle::start_launched);
    } else {
      change(index, step, [](JobStatus& job) { job.ahead.reset(); });
      step.to_planner.emplace_back(Release{outcome.allocation});
    }
    return;
  }
  // The job took the start for granted because its node did not answer. It is not to blame.
  if (const JobStatus* found = outcome.has_started ? nullptr : find_running(outcome.attempt);
      found != nullptr && found->allocation.value().id == outcome.allocation) {
    const std::string node = found->allocation->shares.front().node;
    const std::string detail = fmt::format("node {} gave it back before it began", node);
    on(NodeReport{node, {outcome.attempt, {.reason = Reason::node_fault, .detail = detail}}}, step);
  }
}

bool Job::postpone(const JobMessage& message, Time now, Outbox& out) {
  if (status_.launched_ahead() == 0) {
    return false;
  }
  const auto* offer = std::get_if<Offer>(&message);
  if (!is_one_of<JobCommand, JobAlteration, Reorder, OwnerChange, StartTimeReached,
                 DependencyImpossible, UnknownAttemptSeen, RecallLaunches>(message) &&
      (offer == nullptr || (!offer->forced_by && !is_too_late(now)))) {
    return false;
  }
  if (postponed_.empty()) {
    Demand none = demand_of(definition_, status_);
    none.starts = 0;
    out.to_planner(Demands{{std::move(none)}}, kAtOnce);
    for (const Index index : launched_ahead()) {
      const JobStatus& job = *find_launched_ahead(index);
      const Allocation& allocation = job.ahead.value().allocation;
      out.to_node(allocation.shares.front().node,
                  RecallOrder{{{definition_.number, index}, job.attempts + 1}, allocation.id},
                  kAtOnce);
    }
  }
  postponed_.push_back(message);
  return true;
}

void Job::handle_postponed(Time now, Outbox& out) {
  if (postponed_.empty() || status_.launched_ahead() > 0) {
    return;
  }
  // The list stays as it is until the last step, so that no offer among them is launched ahead.
  for (const JobMessage& message : postponed_) {
    take_step(message, now, out);
  }
  postponed_.clear();
  if (!is_being_changed()) {
    out.to_planner(Demands{{demand_of(definition_, status_)}}, kAtOnce);
  }
}

std::optional<LaunchOutcome> Job::start_implied_by(const JobMessage& message) const {
  if (status_.launched_ahead() == 0) {
    return std::nullopt;
  }
  const auto start_of = [&](Index index) {
    const JobStatus* job = find_launched_ahead(index);
    return job == nullptr
               ? std::nullopt
               : std::optional(LaunchOutcome{{{definition_.number, index}, job->attempts + 1},
                                             job->ahead.value().allocation.id,
                                             true});
  };
  if (const auto* order = std::get_if<Preempt>(&message)) {
    for (const Index index : launched_ahead()) {
      if (const auto start = start_of(index); start.value().allocation == order->allocation) {
        return start;
      }
    }
    return std::nullopt;
  }
  const auto* report = std::get_if<NodeReport>(&message);
  const auto* settlement = std::get_if<Settlement>(&message);
  if (report == nullptr && settlement == nullptr) {
    return std::nullopt;
  }
  const AttemptId& attempt = report != nullptr ? report->result.attempt : settlement->attempt;
  const std::optional<LaunchOutcome> start = start_of(attempt.job.index);
  return start && start->attempt == attempt ? start : std::nullopt;
}

const JobStatus* Job::find_launched_ahead(Index index) const {
  const JobStatus* job = index ? members_.touched(*index) : &status_;
  return job != nullptr && job->ahead ? job : nullptr;
}

std::vector<Job::Index> Job::launched_ahead() const {
  if (status_.ahead) {
    return {std::nullopt};
  }
  return {members_.launched_ahead().begin(), members_.launched_ahead().end()};
}

}  // namespace drover
