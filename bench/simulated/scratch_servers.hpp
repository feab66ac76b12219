#pragma once

#include <deque>
#include <optional>

#include "bench/harness/cluster_under_test.hpp"
#include "bench/simulated/simulation.hpp"

namespace drover::bench {

/// Puts a scratch cluster's server on a loopback address, and gives it standbys on others, with an
/// etcd of one member. The standbys and etcd end with this object.
class ScratchServers {
 public:
  explicit ScratchServers(ClusterUnderTest& first) : first_(&first) {}
  ScratchServers(const ScratchServers&) = delete;
  ScratchServers& operator=(const ScratchServers&) = delete;
  ~ScratchServers();

  /// Call this before the first server starts, once it has its drover.toml.
  Result<> prepare_first();
  /// Call this once it runs. It returns when all are in step.
  Result<> add_standbys(const Simulation& simulation);
  [[nodiscard]] Result<> await_all_in_step() const;

  [[nodiscard]] Result<ServersView> view() const;
  /// The server that has this name in view().
  [[nodiscard]] const ClusterUnderTest& named(const std::string& name) const;

 private:
  Result<std::string> start_etcd();

  ClusterUnderTest* first_;
  std::deque<ClusterUnderTest> standbys_;
  std::optional<pid_t> etcd_;
};

}  // namespace drover::bench
