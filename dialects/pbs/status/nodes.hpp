#pragma once

#include <string>
#include <vector>

#include "dialects/pbs/status/attributes.hpp"

// Describes a node in Torque's terms.

namespace drover::frontend::pbs {

/// Either "free", or a comma-separated list out of down, busy, offline and job-exclusive.
std::string node_state(const NodeView& node);
/// The operator's note on the node or, without one, the reason why it is not up.
std::string node_note(const NodeRecord& node);
std::vector<Attribute> attributes_of(const NodeView& node, const std::string& server,
                                     Variant variant);

/// The nodes that a name or a ":PROPERTY" stands for. It fails if there are none.
Result<std::vector<NodeView>> nodes_called(const std::vector<NodeView>& all, std::string_view name);

}  // namespace drover::frontend::pbs
