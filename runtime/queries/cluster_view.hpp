#pragma once

#include <string>

#include "storage/reader.hpp"

namespace drover {

/// The queues and nodes as the store has them, without what only the running server knows. Without
/// `shows_jobs`, it leaves out which jobs are on each node.
ClusterView view_cluster(const Reader& reader, const Policy& in_force,
                         const std::string& default_queue, bool shows_jobs, Time now);

}  // namespace drover
