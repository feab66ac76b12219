#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/protocol/requests/job_requests.hpp"

// The jobs of a large submission are mostly alike. So a Submit may hold a few of them as models,
// and a small variant of a model for each job. Only the journal then handles each job in full.
namespace drover {

/// Exchanges the parts that a variant has with those of a job.
void swap_parts(JobVariant& variant, JobSpec& spec);

/// The number of jobs that are submitted, where an array counts as one.
size_t count_jobs(const Submit& submit);

/// For each of `submit.jobs`, how many jobs and members of arrays it stands for.
std::vector<int64_t> sizes_of(const Submit& submit);

/// The position among all submitted jobs of the first that `spec`, one of `submit.jobs`, stands
/// for.
size_t position_of(const Submit& submit, const JobSpec& spec);

/// Hands over each submitted job in full, in their order. It leaves `submit` without jobs.
void take_jobs(Submit& submit, const std::function<void(JobSpec&&)>& take);

/// Replaces the models and variants by the jobs that they stand for.
void expand_variants(Submit& submit);

}  // namespace drover
