#pragma once

#include "config/server/config.hpp"

// An override is a change that a command, such as `drover config set` or `qmgr`, has made to the
// configuration. The server stores it, and it wins over drover.toml.

namespace drover {

/// Returns the list of overrides as it is after this request.
Result<std::vector<Override>> overrides_after(const Configure& request,
                                              std::vector<Override> overrides,
                                              const std::string& user, Time now);

/// Lists the values that are set, each with its source, and the defaults of those that are not.
Configuration describe_configuration(const ServerConfig& config);

/// Returns a warning for each edit to drover.toml, since `running` was read, that has no effect
/// because of an override.
std::vector<std::string> edits_hidden_by_overrides(const ServerConfig& running,
                                                   const ServerConfig& fresh);

/// Returns warnings about settings that are valid but are probably mistakes.
std::vector<std::string> policy_warnings(const Policy& policy,
                                         const std::vector<NodeRecord>& nodes);

}  // namespace drover
