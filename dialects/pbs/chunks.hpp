#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "client/submission/dialect.hpp"
#include "core/model/common/resources.hpp"

// Reads the resources that say how many cores a job gets, and how they are divided among nodes.
namespace drover::frontend::pbs {

/// Reads an amount of a licence or of one of the site's resources.
Result<Amount> site_amount(std::string_view name, std::string_view value);

/// Reads Torque's nodes=, as in "2:ppn=8:gpus=1:fast+n17".
Result<std::vector<Chunk>> parse_nodes(std::string_view text, Warnings& warnings);
/// Reads PBS Pro's select=, as in "2:ncpus=8:mem=4gb+1:ngpus=1".
Result<std::vector<Chunk>> parse_select(std::string_view text, Warnings& warnings);
/// Reads the values of Torque's -L, joined by plus signs, as in "tasks=2:lprocs=4:memory=1gb".
Result<std::vector<Chunk>> parse_tasks(std::string_view text, Warnings& warnings);

/// Applies PBS Pro's place=, as in "scatter:excl".
Result<> apply_place(ResourceRequest& request, std::string_view text, Warnings& warnings);

/// Puts the job's tasks on separate nodes, `per_node` on each. The last node gets what is left.
void group_tasks(ResourceRequest& request, uint32_t per_node);

}  // namespace drover::frontend::pbs
