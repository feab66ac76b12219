#pragma once

#include <optional>
#include <vector>

#include "bench/simulated/scoreboard.hpp"
#include "bench/simulated/simulated_agents.hpp"
#include "bench/simulated/simulation.hpp"

namespace drover::bench {

/// The processes that run a scratch cluster's simulated agents. They end when this object is
/// destroyed, or when the benchmark's process dies.
class AgentProcesses {
 public:
  AgentProcesses(const os::Path& root, const Simulation& simulation, Scoreboard scoreboard);
  AgentProcesses(const AgentProcesses&) = delete;
  AgentProcesses& operator=(const AgentProcesses&) = delete;
  ~AgentProcesses() { cut_power(UINT32_MAX); }

  /// Starts those of the first `nodes` that are not running, as after a reboot.
  Result<> boot(uint32_t nodes);
  void cut_power(uint32_t nodes);
  /// Lets the nodes take work. Until then they report a failed health check.
  void open_nodes() const;
  Result<> check_is_running();

  [[nodiscard]] const Scoreboard& scoreboard() const { return scoreboard_; }

 private:
  struct Process {
    AgentGroup group;
    std::optional<pid_t> pid;
    os::Fd input;
  };

  Scoreboard scoreboard_;
  std::vector<Process> processes_;
};

}  // namespace drover::bench
