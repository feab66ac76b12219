#pragma once

#include <sys/epoll.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "os/files.hpp"

namespace drover::steps {

/// Says which of many descriptors are ready, at a cost that does not grow with their number.
class Poller {
 public:
  /// What a descriptor is being watched for. Its owner keeps this beside it.
  using Interest = uint32_t;

  void watch(int descriptor, uint64_t key, Interest& interest, bool reads, bool writes) const {
    const Interest wanted = (reads ? EPOLLIN : 0U) | (writes ? EPOLLOUT : 0U);
    if (wanted != interest) {
      // One that is watched for nothing is removed, or its hang-up would be reported endlessly.
      const int change = wanted == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_MOD;
      epoll_event event{.events = wanted, .data = {.u64 = key}};
      ::epoll_ctl(epoll_.get(), interest == 0 ? EPOLL_CTL_ADD : change, descriptor, &event);
      interest = wanted;
    }
  }

  /// Returns the keys of some that are ready, without waiting.
  [[nodiscard]] std::vector<uint64_t> ready() const {
    std::vector<epoll_event> events(64);
    const int count = ::epoll_wait(epoll_.get(), events.data(), static_cast<int>(events.size()), 0);
    std::vector<uint64_t> keys(static_cast<size_t>(std::max(count, 0)));
    for (size_t i = 0; i < keys.size(); ++i) {
      keys[i] = events[i].data.u64;
    }
    return keys;
  }

  /// It is readable while any is ready.
  [[nodiscard]] int descriptor() const { return epoll_.get(); }

 private:
  os::Fd epoll_{::epoll_create1(EPOLL_CLOEXEC)};
};

}  // namespace drover::steps
