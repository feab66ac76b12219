#pragma once

#include <string>
#include <vector>

#include "dialects/pbs/status/attributes.hpp"

// A node in Torque's terms.

namespace drover::cli::pbs {

/// A comma list of free, job-exclusive, offline and down.
std::string node_state(const NodeView& node);
/// The operator's own, or else why the node is not up.
std::string node_note(const NodeRecord& node);
std::vector<Attribute> attributes_of(const NodeView& node, const std::string& server,
                                     Variant variant);

/// Those that a name, or a colon and a property, stands for. Refuses one that stands for none.
Result<std::vector<NodeView>> nodes_called(const std::vector<NodeView>& all, std::string_view name);

}  // namespace drover::cli::pbs
