#pragma once

#include "agent/node/hardware.hpp"
#include "agent/node/node_identity.hpp"
#include "agent/slot/assignment.hpp"
#include "config/host_settings.hpp"

namespace drover {

/// What a node offers: the machine, as far as the settings do not say otherwise.
struct NodeInventory {
  Resources capacity;
  NodeFacts facts;
  DevicePool devices;
  std::vector<Gpu> gpus;

  /// `enforcement` is what the system could enforce.
  static NodeInventory of(const HostSettings& host, Hardware machine, Enforcement enforcement);

  [[nodiscard]] AgentHello hello(const HostSettings& host, const NodeIdentity& identity) const;
  [[nodiscard]] NodeContext make_context(const HostSettings& host,
                                         const ClusterFolder& folder) const;
};

}  // namespace drover
