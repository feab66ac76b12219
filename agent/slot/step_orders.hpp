#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "agent/slot/gpus.hpp"
#include "core/protocol/agent_protocol.hpp"

// What a supervisor tells its job's step manager. The manager sends back only StepReports.
namespace drover {

/// The job's devices on this node.
struct StepDevices {
  uint32_t cores = 0;
  std::vector<uint32_t> cpus;  ///< It is empty if the job is not bound.
  std::vector<Gpu> gpus_of_node;
  std::vector<uint32_t> gpus;  ///< Positions in `gpus_of_node`.
  uint64_t open_files = 0;     ///< The job's limit, which the manager raises for itself.
  DROVER_FIELDS(cores, cpus, gpus_of_node, gpus, open_files)
};

/// The first message.
struct StepManagerSetup {
  AttemptId attempt;
  NodeRole role;
  Duration grace{};
  Duration patience{};  ///< How long a client on another host may stay silent.
  std::string server_address;
  bool may_open_port = false;
  uint32_t first_step = 0;
  StepDevices devices;
  DROVER_FIELDS(attempt, role, grace, patience, server_address, may_open_port, first_step, devices)
};

/// It comes before the signal that asks the job's processes to end.
struct JobIsEnding {};
/// The manager exits once it has nothing left to do.
struct FirstProcessEnded {};

using ToStepManager = std::variant<StepManagerSetup, SignalOrder, JobIsEnding, FirstProcessEnded>;

}  // namespace drover
