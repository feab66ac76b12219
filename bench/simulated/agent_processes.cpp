#include "bench/simulated/agent_processes.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>

#include "os/process.hpp"
#include "transport/listener.hpp"

namespace drover::bench {
namespace {

uint32_t most_in_one_process(size_t servers) {
  constexpr size_t kMostAgents = 1000;
  constexpr size_t kDescriptorsPerAgent = 4;
  // The process takes as many for itself as this many agents do.
  constexpr size_t kOwnShare = 25;
  const size_t shares = most_open_files() / (kDescriptorsPerAgent * servers);
  return static_cast<uint32_t>(std::clamp(shares, kOwnShare + 1, kOwnShare + kMostAgents) -
                               kOwnShare);
}

}  // namespace

AgentProcesses::AgentProcesses(const os::Path& root, const Simulation& simulation,
                               Scoreboard scoreboard)
    : scoreboard_(std::move(scoreboard)) {
  const uint32_t most = most_in_one_process(simulation.standbys.value_or(0) + 1);
  // A fault kills whole processes, so a process ends at each node count that a fault names.
  std::set<uint32_t> ends = {simulation.nodes};
  for (const InjectedFault& injected : simulation.faults) {
    ends.insert(injected.nodes);
  }
  for (uint32_t first = 0; first < simulation.nodes; first += processes_.back().group.count) {
    const uint32_t count = std::min(*ends.upper_bound(first) - first, most);
    processes_.push_back({{root, first, count, simulation.cores}});
  }
}

Result<> AgentProcesses::boot(uint32_t nodes) {
  for (auto& [group, pid, input] : processes_) {
    if (pid || group.first >= nodes) {
      continue;
    }
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      return os::failure("make", "a pair of sockets");
    }
    input = os::Fd(ends[0]);
    const os::Fd theirs(ends[1]);
    DROVER_TRY(pid, os::spawn({{os::sibling_program("drover-bench"), "agents", group.folder,
                                std::to_string(group.first), std::to_string(group.count),
                                std::to_string(group.cores)},
                               {theirs.get(), -1, STDERR_FILENO}}));
  }
  return {};
}

void AgentProcesses::cut_power(uint32_t nodes) {
  for (Process& process : processes_) {
    if (process.pid && process.group.first < nodes) {
      ::kill(*process.pid, SIGKILL);
      os::reap(*process.pid, true);
      process.pid.reset();
    }
  }
}

void AgentProcesses::open_nodes() const {
  scoreboard_.totals().are_nodes_open = true;
  for (const Process& process : processes_) {
    ::send(process.input.get(), "!", 1, MSG_NOSIGNAL);
  }
}

Result<> AgentProcesses::check_is_running() {
  for (Process& process : processes_) {
    if (process.pid && os::reap(*process.pid, false)) {
      process.pid.reset();
      return fail(Fault::system, "the simulated agents have failed");
    }
  }
  return {};
}

}  // namespace drover::bench
