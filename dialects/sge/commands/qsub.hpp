#pragma once

#include <optional>

#include "client/submission/script.hpp"
#include "dialects/common/options.hpp"

namespace drover::frontend::sge {

/// Does what Grid Engine's qsub does, and returns its exit code. If the caller has read the script
/// already, it passes that in.
int qsub(const Arguments& arguments, std::optional<Script> script = {});

}  // namespace drover::frontend::sge
