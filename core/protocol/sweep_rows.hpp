#pragma once

#include "core/model/job/job_spec.hpp"

namespace drover {

/// Checks the rows of a sweep that is being submitted. Where they have requests, it gives the job
/// the most that any of them asks for, and notes the least.
Result<> settle_rows(JobSpec& spec);

}  // namespace drover
