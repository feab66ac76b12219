#include "os/heap.hpp"

namespace drover::os {

/// The heap of Windows has no such setting.
void reuse_freed_memory() {}

}  // namespace drover::os
