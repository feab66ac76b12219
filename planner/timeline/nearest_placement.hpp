#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/node/node_record.hpp"
#include "core/model/node/placement.hpp"

namespace drover {

/// The node's label: its property that starts with `prefix`, such as "rack7" for "rack". It is
/// empty if there is none.
std::string_view label_of(const NodeRecord& node, std::string_view prefix);

/// Places a parallel job on nodes that are close together. It tries to fit the job under one label,
/// with the narrowest kind of label first (a switch before a rack), and takes the label with the
/// fewest free cores that will do. If none will, it fills the labels with the most free cores
/// first.
std::optional<std::vector<NodePlacement>> place_nearest(const Footprint& job,
                                                        const std::vector<NodeRecord>& nodes,
                                                        const CandidateSearch& search,
                                                        const std::vector<std::string>& prefixes);

}  // namespace drover
