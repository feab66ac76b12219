#pragma once

#include <string>
#include <vector>

#include "client/submission/dialect.hpp"
#include "dialects/common/cluster_facts.hpp"

namespace drover::frontend::sge {

struct Destination {
  std::string queues;  ///< A list with commas. It is empty for the default queue.
  std::string hosts;   ///< A constraint. It is empty if any node will do.
};

/// Reads the items of -q, each of which is "QUEUE", "QUEUE@HOST" or "QUEUE@@GROUP", with patterns.
/// A job has one constraint for all of its queues, so of queues with different hosts only some
/// stay.
Result<Destination> destination_of(const std::vector<std::string>& items, ClusterFacts& cluster,
                                   Warnings& warnings);

}  // namespace drover::frontend::sge
