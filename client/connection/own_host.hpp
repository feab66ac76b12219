#pragma once

#include "config/host_settings.hpp"

namespace drover::cli {

/// This host's settings, read once. Without a cluster they are those that a personal one would
/// have.
const HostSettings& own_host();

/// As the cluster knows this process's user.
std::string own_name();

}  // namespace drover::cli
