#pragma once

#include <optional>

#include "core/model/status/job_status.hpp"

// The state machine of one job or member. docs/contributing/architecture.md draws it.
namespace drover::lifecycle {

/// A job that keeps losing its node is more likely the cause than the victim.
inline constexpr uint32_t kMostLosses = 5;

/// One that saves its state so often is getting nowhere.
inline constexpr uint32_t kMostCheckpoints = 1000;

void start(JobStatus& job, const Allocation& allocation, Time now);

/// Suspends or resumes an attempt, or notes that it is to leave.
void restrain(JobStatus& job, const PreemptionRequest& preemption, Time now);

/// Suspends or resumes an attempt at a person's wish, whatever the planner does with it.
void pause(JobStatus& job, bool is_paused, Time now);
/// Takes in the report of the node at `position`, after which the job is exiting. The first node to
/// report gives the reason. Returns whether that was the last node.
bool vacate(JobStatus& job, size_t position, const AttemptResult& result, Time now);

/// Once every node is vacated: ends the job, or makes it pending again if it has a retry or was not
/// to blame. In that case it returns the attempt as it ended.
std::optional<JobStatus> finish(JobStatus& job, const JobSpec& spec, Time now);

/// A job has one system hold. Of two causes, the lesser becomes the hold of whoever could end it.
void add_system_hold(JobStatus& job, SystemHold cause);

/// Ends a pending job. One on a node starts exiting, and ends when its result arrives.
void cancel(JobStatus& job, const Outcome& why, std::optional<Duration> grace, Time now);

}  // namespace drover::lifecycle
