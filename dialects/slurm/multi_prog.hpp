#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/common/options.hpp"

namespace drover::frontend::slurm {

/// Reads the file of srun's --multi-prog, and returns the command of each task. Each line has a
/// list of tasks, or * for the rest, and a command in which %t is the task's number and %o its
/// position in the list.
Result<std::vector<Arguments>> parse_multi_prog(std::string_view text, const std::string& file,
                                                uint32_t tasks);

}  // namespace drover::frontend::slurm
