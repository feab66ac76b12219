#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/node/node_record.hpp"
#include "core/model/node/placement.hpp"

namespace drover {

/// The node's property that starts with `prefix`, such as "rack7" for "rack"; or nothing.
std::string_view label_of(const NodeRecord& node, std::string_view prefix);

/// Seats under one label if any has room: the narrowest kind of label first, and of those the one
/// with least to spare. Otherwise the roomiest labels fill first.
std::optional<std::vector<NodePlacement>> place_nearest(const Footprint& job,
                                                        const std::vector<NodeRecord>& nodes,
                                                        const CandidateSearch& search,
                                                        const std::vector<std::string>& prefixes);

}  // namespace drover
