#pragma once

#include "agent/node/hardware.hpp"
#include "agent/node/node_identity.hpp"
#include "agent/slot/assignment.hpp"
#include "config/host_settings.hpp"

namespace drover {

/// What a node offers to the cluster: the hardware that was found, overridden by host.toml.
struct NodeInventory {
  Resources capacity;
  NodeFacts facts;
  DevicePool devices;
  std::vector<Gpu> gpus;

  /// `enforcement` lists the means that the system has. The settings may turn some of them off.
  static NodeInventory of(const HostSettings& host, Hardware machine, Enforcement enforcement);

  [[nodiscard]] AgentHello hello(const HostSettings& host, const NodeIdentity& identity) const;
  [[nodiscard]] NodeContext make_context(const HostSettings& host,
                                         const ClusterFolder& folder) const;
};

}  // namespace drover
