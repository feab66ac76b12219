#pragma once

#include <string>
#include <string_view>

#include "client/submission/dialect.hpp"
#include "core/model/common/resources.hpp"

// Reads the resources that choose among the nodes and take nothing from them.
namespace drover::frontend::pbs {

/// Whether the setting describes a node, as gpu_type=a100 does, and is not an amount to take from
/// it. The name must be in lower case.
bool chooses_nodes(const std::string& name, std::string_view value);

/// Restricts a chunk to the nodes that such a setting describes.
Result<> add_requirement(Chunk& chunk, const std::string& name, std::string_view value);

/// Applies Moab's hostlist=, as in "n1+n2". The job gets all of the hosts and no others. With a ^
/// it gets some of them, and with a * it gets them and others too.
Result<> apply_host_list(ResourceRequest& request, std::string_view text, Warnings& warnings);

}  // namespace drover::frontend::pbs
