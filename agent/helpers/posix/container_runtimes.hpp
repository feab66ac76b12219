#pragma once

#include <span>
#include <string>

#include "core/base/error.hpp"

namespace drover::frontend {

/// Replaces this process by the node's container runtime. `words` are those of container_command()
/// after "contain", and then the command. It returns only if that fails.
Result<int> enter_container(std::span<const std::string> words);

}  // namespace drover::frontend
