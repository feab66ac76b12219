#pragma once

#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/model/job/command.hpp"

namespace drover::frontend::slurm {

/// Those of this process's limits that --propagate names. An empty list means all of them.
Result<std::vector<ProcessLimit>> limits_to_propagate(std::string_view list);

}  // namespace drover::frontend::slurm
