#pragma once

#include "core/base/error.hpp"

namespace drover::steps {

/// Runs one step's tasks on this node, and returns once none of their processes is left. It is a
/// subreaper, so those are exactly its descendants. If the coordinator goes, it kills them.
Result<> run_step();

}  // namespace drover::steps
