#pragma once

#include <optional>
#include <string>

#include "core/model/job/job_spec.hpp"
#include "core/model/status/job_status.hpp"

// The changes of state of one job or member. docs/contributing/architecture.md has the diagram.
namespace drover::lifecycle {

/// A job fails after this many lost attempts, because by then it is probably what kills its nodes.
inline constexpr uint32_t kMostLosses = 5;

/// A job that has been checkpointed this often is making no progress, so a further checkpoint
/// counts as a failure.
inline constexpr uint32_t kMostCheckpoints = 1000;

void start(JobStatus& job, const Allocation& allocation, Time now);
/// Starts the attempt that was launched ahead, if there is one.
void start_launched(JobStatus& job);

/// Follows the planner's request to suspend, resume or evict an attempt.
void apply_preemption(JobStatus& job, const PreemptionRequest& preemption, Time now);

/// Suspends or resumes an attempt on a user's command, which is independent of preemption.
void pause(JobStatus& job, bool is_paused, Time now);
/// Records the result from the node at `position`, after which the job is exiting. The first node
/// to report gives the reason for the end. Returns whether all nodes have now reported.
bool vacate(JobStatus& job, size_t position, const AttemptResult& result, Time now);

/// Call this once every node has reported. It ends the job, or queues it again if it has a retry
/// left or was not to blame. In that case it returns the status with which the attempt ended.
/// `more_memory` is what its next attempt may ask for, if this one was killed for memory.
std::optional<JobStatus> finish(JobStatus& job, const JobSpec& spec, Time now,
                                std::optional<Bytes> more_memory = {});

/// Makes a job or member that has ended without success pending again, with all its retries.
void revive(JobStatus& job);

/// Decides whether the lines of an attempt that has ended in this way may join a shared file. They
/// may not if the job is going to start afresh and write them again. If they may, the attempt is
/// settled, so that no later event makes the job start afresh.
bool settle(JobStatus& job, const JobSpec& spec, AttemptEnd end,
            std::optional<Bytes> more_memory = {});

/// Adds the files of an attempt that was given up before its node could report them.
void keep_late_files(JobStatus& job, uint32_t attempt, const std::string& node);

/// A job has room for only one system hold. If it gets a second, the weaker of the two turns into a
/// hold by the user or the operator, whichever of them could have released it.
void add_system_hold(JobStatus& job, SystemHold cause);

/// Ends a pending job at once. A job on a node starts exiting, and ends when its result arrives.
void cancel(JobStatus& job, const Outcome& why, std::optional<Duration> grace, Time now);

}  // namespace drover::lifecycle
