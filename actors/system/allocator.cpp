// The server's memory is mostly allocated by one thread and freed by another, which jemalloc does
// far better than the C library. A sanitizer brings an allocator of its own.

#include "actors/system/allocator.hpp"

#ifdef DROVER_JEMALLOC
#include <fmt/format.h>
#include <jemalloc/jemalloc.h>

// One arena lets a thread reuse what another has freed. Each thread still has a cache of its own.
// NOLINTNEXTLINE(*-avoid-non-const-global-variables): jemalloc declares it so.
const char* malloc_conf = "narenas:1,oversize_threshold:0";

void drover::release_free_memory() {
  ::mallctl(fmt::format("arena.{}.purge", MALLCTL_ARENAS_ALL).c_str(), nullptr, nullptr, nullptr,
            0);
}
#else
void drover::release_free_memory() {}
#endif
