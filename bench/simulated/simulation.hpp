#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/units.hpp"

namespace drover::bench {

/// A planned failure: the server is killed and restarted, or the first `nodes` nodes lose power for
/// `lasts`.
struct InjectedFault {
  enum class Victim : uint8_t { server, nodes };
  Victim victim = Victim::server;
  Duration at{};
  uint32_t nodes = 0;
  Duration lasts{};
};

/// The settings of a scratch cluster with simulated agents.
struct Simulation {
  uint32_t nodes = 500;
  uint32_t cores = 64;
  std::string config;
  Duration sync_delay{};
  std::vector<InjectedFault> faults;
  /// If this is set, the servers listen on loopback addresses. Standbys need the program etcd.
  std::optional<uint32_t> standbys;
  /// Added to each sync of a standby. A commit waits for it as it would for a network's round trip.
  Duration standby_delay{};
};

}  // namespace drover::bench
