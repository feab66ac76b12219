#pragma once

#include "core/model/job/job_spec.hpp"

// What a queue makes of one job, whatever else it holds.

namespace drover {

void apply_defaults(const QueueConfig& queue, const NamedAmounts& licences, JobSpec& spec);
/// Call after apply_defaults().
Result<> settle_overrun(const QueueConfig& queue, JobSpec& spec);
/// Refuses a job that is too large or too small for the queue.
Result<> check_size(const QueueConfig& queue, const JobSpec& spec);
/// Refuses a caller who may not add jobs to the queue.
Result<> check_access(const QueueConfig& queue, const Caller& caller);

/// Follows routing queues, until the job names one that can hold it. Its queue must exist.
Result<> route(const Policy& policy, const Caller& caller, JobSpec& spec);

}  // namespace drover
