#pragma once

#include <string>

#include "config/server/config.hpp"

namespace drover {

/// Refuses a queue that the configuration does not have, and names those that it has.
Result<> check_queue(const std::string& name, const ServerConfig& config);

}  // namespace drover
