// A store that was restored or repaired is no copy of the other servers'. So its server goes on
// alone, and the others must join again.
#pragma once

#include "config/cluster_folder.hpp"

namespace drover::upkeep {

/// Fails if another of the servers that the folder's keys name is running.
Result<> check_other_servers_are_down(const ClusterFolder& folder);

/// Makes this folder's server the only one, with no etcd. It erases the record in etcd, so that no
/// other server can be elected.
Result<> become_single_server(const ClusterFolder& folder);

}  // namespace drover::upkeep
