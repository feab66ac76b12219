#pragma once

#include <memory>

#include "bench/harness/cleanup.hpp"
#include "bench/harness/cluster_under_test.hpp"
#include "bench/harness/measurement.hpp"
#include "bench/simulated/agent_processes.hpp"
#include "bench/simulated/multi_user_client.hpp"
#include "bench/simulated/scratch_servers.hpp"

namespace drover::bench {

/// A scratch cluster with simulated agents, all removed with this object.
///
/// Simulated agents exist only here. The folder is private, its keys are new, and its server has no
/// port beyond loopback, so they can never be given a job that is not the benchmark's.
class ScratchCluster {
 public:
  /// Returns once every agent has joined. None takes work until agents().open_nodes() is called.
  static Result<std::unique_ptr<ScratchCluster>> create(const os::Path& parent,
                                                        const Simulation& simulation,
                                                        uint32_t most_jobs);

  ScratchCluster(ScratchFolder scratch, ClusterFolder folder);

  ClusterUnderTest& target() { return target_; }
  [[nodiscard]] const ScratchServers& servers() const { return servers_; }
  MultiUserClient& client() { return client_.value(); }
  AgentProcesses& agents() { return agents_.value(); }
  [[nodiscard]] const Scoreboard& scoreboard() const { return agents_.value().scoreboard(); }

  /// Waits until `has_happened`. It fails if the agents die or it takes too long, naming `what`.
  Result<> await(std::string_view what, const std::function<bool()>& has_happened);
  [[nodiscard]] Result<StateCounts> state_counts() const;
  [[nodiscard]] Result<Memory> server_memory() const;
  [[nodiscard]] Bytes store_size() const;

 private:
  Result<ConnectionKeys> write_keys(uint32_t nodes);
  Result<> start(const Simulation& simulation, uint32_t most_jobs);

  ScratchFolder scratch_;
  ClusterFolder folder_;
  ClusterUnderTest target_;
  ScratchServers servers_{target_};
  std::optional<AgentProcesses> agents_;
  std::optional<MultiUserClient> client_;
};

}  // namespace drover::bench
