#pragma once

#include <functional>

#include "config/cluster_folder.hpp"

namespace drover {

/// Runs until `stop` is readable.
using DaemonBody = std::function<Result<>(const ClusterFolder& folder, int stop)>;

/// The main function that the daemons share: options, the pid file, the log.
int run_daemon(Daemon daemon, int argc, char** argv, const DaemonBody& body);

}  // namespace drover
