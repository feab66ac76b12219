#pragma once

#include "config/server/config.hpp"

// The configuration as commands change and show it.

namespace drover {

/// The overrides that there are after this request.
Result<std::vector<Override>> overrides_after(const Configure& request,
                                              std::vector<Override> overrides,
                                              const std::string& user, Time now);

/// What is written, with its sources, and then the defaults for what is not.
Configuration describe_configuration(const ServerConfig& config);

/// A sentence for each edit to the file since `running` that an override keeps from taking effect.
std::vector<std::string> edits_hidden_by_overrides(const ServerConfig& running,
                                                   const ServerConfig& fresh);

/// What is allowed, but is probably not meant.
std::vector<std::string> policy_warnings(const Policy& policy,
                                         const std::vector<NodeRecord>& nodes);

}  // namespace drover
