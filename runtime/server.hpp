#pragma once

#include "config/cluster_folder.hpp"

namespace rocksdb {
class Env;
}

namespace drover {

/// Recovers from the store and serves until `stop` is readable. After a failed write it drops its
/// memory and recovers again. While the disk is too full for that, it answers queries and refuses
/// changes. Tests pass an `env` to replace the store's file system.
Result<> run_server(const ClusterFolder& folder, int stop, rocksdb::Env* env = nullptr);

}  // namespace drover
