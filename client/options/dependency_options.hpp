#pragma once

#include <string_view>
#include <vector>

#include "core/model/job/dependency.hpp"

namespace drover::frontend {

/// Adds the dependencies in a list such as "12,13|14,15:each,16+10m". Every item between commas
/// must be met, and within an item any one job is enough.
Result<> add_dependency_list(std::vector<Dependency>& dependencies, Condition condition,
                             std::string_view list);

}  // namespace drover::frontend
