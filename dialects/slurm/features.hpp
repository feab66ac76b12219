#pragma once

#include <string_view>

#include "dialects/common/task_shape.hpp"

namespace drover::frontend::slurm {

/// Adds what --constraint asks for, as in "a&b", "(a|b)&c", "[a|b]" or "[a*2&b*1]".
Result<> add_features(TaskShape& shape, std::string_view expression);

}  // namespace drover::frontend::slurm
