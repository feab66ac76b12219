#pragma once

#include <string_view>
#include <vector>

#include "core/model/job/job_spec.hpp"

namespace drover::frontend {

/// Adds the dependencies in a list such as "12,13|14,15:each,16+10m". Every item between commas
/// must be met, and within an item any one job is enough. With `has_steps`, a step's name may stand
/// for an id.
Result<> add_dependency_list(JobSpec& spec, Condition condition, std::string_view list,
                             bool has_steps);

}  // namespace drover::frontend
