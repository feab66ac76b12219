#pragma once

#include "config/host_settings.hpp"

namespace drover::frontend {

/// This host's settings from host.toml, which are read once. If there is no cluster, they are the
/// ones that a personal cluster would have.
const HostSettings& local_host_settings();

/// The name by which the cluster knows this process's user. On a machine that joined with a user's
/// key, it is the name in that key and not that of the local account.
std::string cluster_user_name();

}  // namespace drover::frontend
