#pragma once

#include "config/host_settings.hpp"

namespace drover::cli {

/// This host's settings, read once. Without a cluster they are those that a personal one would
/// have.
const HostSettings& local_host_settings();

/// As the cluster knows this process's user.
std::string cluster_user_name();

}  // namespace drover::cli
