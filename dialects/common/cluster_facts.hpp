#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/submission/draft.hpp"
#include "core/protocol/client_protocol.hpp"

namespace drover::frontend {

/// What a translator must know of the cluster where a word's meaning depends on the site. The
/// server is asked once, at the first question. If it may not be asked, the cluster seems empty.
class ClusterFacts {
 public:
  explicit ClusterFacts(const Submitter& submitter) : submitter_(&submitter) {}

  /// Whether the site has a resource or a licence of this name.
  Result<bool> counts(std::string_view resource);
  /// Whether some node has a property of the form NAME=VALUE.
  Result<bool> describes(std::string_view name);
  /// The queues whose names match a shell pattern.
  Result<std::vector<std::string>> queues_matching(const std::string& pattern);
  /// The cores of the largest node, or 0 if none is known.
  Result<uint32_t> most_cores();

 private:
  Result<const ClusterView*> view();

  const Submitter* submitter_;
  std::optional<ClusterView> view_;
};

}  // namespace drover::frontend
