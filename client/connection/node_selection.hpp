#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/protocol/requests/cluster_requests.hpp"

namespace drover::frontend {

/// Returns the nodes that a list such as "n[001-128],gpu*,bigmem,drained" names, in the order of
/// `all`. A node's own name goes before a state, and a state before a property. An item that names
/// no node is an error, unless it is a state.
Result<std::vector<NodeView>> select_nodes(const std::vector<NodeView>& all, std::string_view list);

/// Returns the items of such a list as constraints. A state becomes the nodes that are in it now.
Result<std::vector<std::string>> as_constraints(std::string_view list);

/// Says since when a node is out of service, and why. It is empty for one that is up.
std::string outage_of(const NodeRecord& node);

}  // namespace drover::frontend
