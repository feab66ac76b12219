#pragma once

#include "core/model/job/job_spec.hpp"
#include "core/model/policy/policy.hpp"

// The rules that a queue applies to a single job, regardless of the other jobs in it.

namespace drover {

/// Fills in what the job leaves open, and adds what the queue imposes on all its jobs.
void apply_defaults(const QueueConfig& queue, const NamedAmounts& licences, JobSpec& spec);
/// Decides what happens when the job reaches its time limit, and how long it may run in all. Call
/// it after apply_defaults().
Result<> settle_overrun(const QueueConfig& queue, JobSpec& spec);
/// Refuses a job that is too large or too small for the queue.
Result<> check_size(const QueueConfig& queue, const JobSpec& spec);
/// Refuses a caller who may not add jobs to the queue.
Result<> check_access(const QueueConfig& queue, const Caller& caller);

/// Follows routing queues until the job names a queue that accepts it. The queue that it names at
/// first must exist.
Result<> route(const Policy& policy, const Caller& caller, JobSpec& spec);

/// Refuses a job whose greatest cost could not be set aside from its budget, since it has none.
Result<> check_has_cost(const Policy& policy, const JobSpec& spec);

}  // namespace drover
