#pragma once

namespace drover {

/// Hands the memory that is no longer in use back to the system.
void release_free_memory();

}  // namespace drover
