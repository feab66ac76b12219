#include "os/host.hpp"

#include <algorithm>
#include <climits>

namespace drover::os {

Time now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

SteadyTime steady_now() { return std::chrono::floor<Duration>(std::chrono::steady_clock::now()); }

int poll_timeout_ms(SteadyTime deadline) {
  if (deadline == SteadyTime::max()) {
    return -1;
  }
  return static_cast<int>(std::clamp<int64_t>((deadline - steady_now()).count(), 0, INT_MAX));
}

}  // namespace drover::os
