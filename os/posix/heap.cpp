#include "os/heap.hpp"

#include <malloc.h>

namespace drover::os {

void reuse_freed_memory() {
  constexpr int kLargestReusedBlock = 8 << 20;
  ::mallopt(M_MMAP_THRESHOLD, kLargestReusedBlock);
  ::mallopt(M_TRIM_THRESHOLD, 2 * kLargestReusedBlock);
}

}  // namespace drover::os
