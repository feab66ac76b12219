#pragma once

#include <optional>
#include <string>

#include "core/resources.hpp"
#include "transport/cluster_folder.hpp"

namespace drover {

/// agent.toml: what `drover up` tells the agent about its node.
struct NodeSettings {
  std::string name;
  std::optional<uint32_t> slots;
  std::optional<Bytes> memory;
  bool operator==(const NodeSettings&) const = default;

  /// What is not set is taken from the machine.
  [[nodiscard]] Resources capacity() const;
};

/// A missing file means this host's name, and all of the machine.
Result<NodeSettings> load_node_settings(const ClusterFolder& folder);
Result<> save_node_settings(const ClusterFolder& folder, const NodeSettings& settings);

}  // namespace drover
