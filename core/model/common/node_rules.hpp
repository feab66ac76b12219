#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/units.hpp"

namespace drover {

/// The settings of a node that either drover.toml or its host.toml may give. None of them makes the
/// node do anything as root.
struct NodeRules {
  std::optional<Bytes> min_free_space;
  std::optional<Bytes> kept_per_user;
  std::optional<uint32_t> max_processes;
  std::optional<Bytes> max_scratch;
  std::optional<Bytes> max_scratch_per_core;
  std::optional<Duration> health_interval;
  /// The name of a ready runtime, or the words of a site's own command.
  std::optional<std::vector<std::string>> container_runtime;
  DROVER_FIELDS(min_free_space, kept_per_user, max_processes, max_scratch, max_scratch_per_core,
                health_interval, container_runtime)
  bool operator==(const NodeRules&) const = default;

  /// Takes each setting that `stronger` has.
  void override_by(const NodeRules& stronger);
  /// How much a job with so many cores may keep in its scratch folder.
  [[nodiscard]] std::optional<Bytes> scratch_for(uint32_t cores) const;
};

}  // namespace drover
