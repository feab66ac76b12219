#pragma once

#include <set>

#include "bench/scenario.hpp"
#include "bench/scoreboard.hpp"
#include "bench/simulated_agents.hpp"

namespace drover::bench {

/// The processes of a scratch cluster's simulated agents. They end with this object, or its
/// process.
class Fleet {
 public:
  Fleet(const os::Path& stage, const Simulation& simulation, Scoreboard board);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  ~Fleet() { cut_power(UINT32_MAX); }

  /// Starts those of the first `nodes` that are not running, as after a reboot.
  Result<> boot(uint32_t nodes);
  void cut_power(uint32_t nodes);
  void open_nodes() const;
  Result<> check_is_running();

  [[nodiscard]] const Scoreboard& board() const { return board_; }

 private:
  struct Process {
    AgentGroup group;
    std::optional<pid_t> pid;
    os::Fd input;
  };

  Scoreboard board_;
  std::vector<Process> processes_;
};

}  // namespace drover::bench
