#pragma once

#include <string>

#include "core/protocol/requests/job_requests.hpp"

namespace drover::frontend {

/// A member's row, as in "sample=a k=31", or nothing for any other job. It is not yet printable.
std::string row_text(const JobView& job);

/// The job's id, with the start of its row if it has one. It is printable.
std::string label_of(const JobView& job);

/// What a running job uses now, as in "0.9 cores and 120M".
std::string describe(const PresentUse& use);

/// Whether a job that has ended has succeeded or, as a step of a pipeline, was not needed.
bool has_gone_well(const JobView& job);

}  // namespace drover::frontend
