#pragma once

#include <algorithm>

#include "actors/job/job.hpp"

// The parts of Job that its source files share. No other file should include this one.

namespace drover {

inline constexpr std::string_view kBeganToRun = "its script began to run";

/// Collects the effects of one message, until Job::publish() sends them in the right order.
struct Job::Step {
  Time now;
  Commit commit;
  bool changed = false;
  bool was_offered = false;
  bool has_new_demand = false;
  std::string note;  ///< Goes into the job's event log.
  std::string note_for_caller;
  std::vector<PlannerMessage> to_planner_first;  ///< These are sent before the job's new demand.
  std::vector<PlannerMessage> to_planner;
  std::vector<std::pair<std::string, NodeMessage>> to_nodes;
  std::optional<std::pair<JobNumber, Reorder>> to_job;
  std::optional<DeliveryWanted> delivery_wanted;
  std::optional<RetryDone> retry_done;
  /// An answer that leaves no receipt, so that a repeat of the request is handled afresh.
  std::optional<Answer> unrecorded_answer;

  void tell_nodes(const JobStatus& job, const NodeMessage& message) {
    for (const NodeShare& share : job.allocation.value().shares) {
      if (!share.is_vacated) {
        to_nodes.emplace_back(share.node, message);
      }
    }
  }
  void ask_to_repeat(const Caller& caller) {
    unrecorded_answer =
        Answer{caller.request, pack(Response(Error{Fault::busy, "the job is being changed"}))};
  }
  void answer(const Caller& caller, const Result<>& result) {
    commit.receipt =
        Receipt{caller, pack(result ? Response(Done{note_for_caller}) : Response(result.error()))};
  }
};

template <class Edit>
void Job::change(Index index, Step& step, const Edit& edit) {
  JobStatus* job = find(index);
  if (job == nullptr) {
    return;
  }
  const State was = job->state;
  const bool had_attempts = job->attempts > 0;
  const bool had_started = job->has_started();
  ActivityTotals& activity = step.commit.activity;
  activity.busy_cores -= job->busy_cores();
  job->revision = job->keeps_revision ? job->revision : definition_.revision;
  edit(*job);
  activity.busy_cores += job->busy_cores();
  if (!had_attempts && job->attempts > 0) {
    ++activity.first_starts;
    activity.waited += std::max(step.now - eligible_since(), Duration(0));
  }
  if (!has_ended(job->state) && !is_on_node(job->state)) {
    job->state = pending_state(*job, status_);
    job->keeps_revision = false;
    job->revision = definition_.revision;
  }
  if (has_ended(job->state)) {
    charge(index, *job, charge_of(*job, eligible_since(), step.now), step);
  }
  step.changed = true;
  if (index) {
    const JobId id{definition_.number, index};
    std::vector<StatusChange>& changes = step.commit.changes;
    if (job->state == was && !changes.empty() && changes.back().job == id) {
      changes.back().status = *job;
    } else {
      changes.push_back({id, was, *job});
    }
    if (job->state != was) {
      step.commit.events.push_back(event_of(id, *job, step.now));
    } else if (job->has_started() != had_started) {
      step.commit.events.emplace_back(event_of(id, *job, step.now)).note = kBeganToRun;
    }
    members_.account(*index, was, had_started, status_);
  }
}

}  // namespace drover
