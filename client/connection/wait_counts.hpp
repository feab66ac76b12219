#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/connection/client.hpp"

namespace drover::frontend {

/// How many of a queue's queued jobs and members wait for one cause.
struct WaitCount {
  std::string queue;
  WaitCause cause = WaitCause::none;
  uint64_t jobs = 0;
  bool is_estimate = false;  ///< The queue is long, so it was counted in a sample.
};

/// Counts the jobs that the caller may see. Within a queue, the largest count comes first.
Result<std::vector<WaitCount>> count_waiting(Client& client, const ClusterView& cluster);

/// A word for programs, such as "reserved_nodes".
std::string_view name_of(WaitCause cause);
/// Completes the phrase "12 jobs ...".
std::string_view describe(WaitCause cause);

}  // namespace drover::frontend
