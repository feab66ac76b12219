#pragma once

#include <functional>

#include "config/cluster_folder.hpp"

namespace drover {

/// A daemon's own work. It runs until the descriptor `stop` becomes readable.
using DaemonBody = std::function<Result<>(const ClusterFolder& folder, int stop)>;

/// The main function of every daemon. It reads the options, takes the pid file, sets up the log,
/// and then runs `body`.
int run_daemon(Daemon daemon, int argc, char** argv, const DaemonBody& body);

}  // namespace drover
