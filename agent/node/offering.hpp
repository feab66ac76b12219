#pragma once

#include "agent/node/hardware.hpp"
#include "agent/node/node_identity.hpp"
#include "agent/slot/assignment.hpp"
#include "config/host_settings.hpp"

namespace drover {

/// What a node offers: the machine, as far as the settings do not say otherwise.
struct Offering {
  Resources capacity;
  NodeFacts facts;
  DevicePool devices;
  std::vector<Gpu> gpus;

  /// `means` is what the system could enforce.
  static Offering of(const HostSettings& host, Hardware machine, Enforcement means);

  [[nodiscard]] AgentHello hello(const HostSettings& host, const NodeIdentity& identity) const;
  [[nodiscard]] Surroundings surroundings(const HostSettings& host,
                                          const ClusterFolder& folder) const;
};

}  // namespace drover
