#pragma once

#include <deque>
#include <map>

#include "client/connection/queries.hpp"

namespace drover::frontend {

/// Tells of the end of each of many jobs, as it happens. It waits for them in small groups, so an
/// end costs the look-up of one group, and nothing is polled.
class EndWatcher {
 public:
  explicit EndWatcher(Client& client) : client_(&client) {}

  void add(const JobId& id) { unwatched_.push_back(id); }
  [[nodiscard]] bool empty() const { return unwatched_.empty() && groups_.empty(); }

  /// Waits as Client::wait() does, and visits the jobs that have ended since the last call.
  Result<> wait(std::span<pollfd> others, os::SteadyTime deadline, const JobVisitor& visit);

 private:
  Result<> watch();

  Client* client_;
  std::deque<JobId> unwatched_;
  std::map<CallTag, std::vector<JobId>> groups_;
};

}  // namespace drover::frontend
