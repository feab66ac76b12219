#pragma once

#include <filesystem>
#include <string_view>

#include "config/server/config.hpp"

// The patterns of [hosts] in drover.toml.
namespace drover {

/// A pattern with no domain fits a host in any domain. One with a domain must fit the whole name,
/// but a plain name such as "login1.example.org" also fits a host that joined as "login1".
bool fits_host_pattern(std::string_view host, std::string_view pattern);

/// Refuses a pattern that is new in `fresh` and could not match the names under which hosts have
/// joined the cluster in `folder`. Patterns that are already in force are not checked, so that they
/// cannot keep a server from starting.
Result<> check_host_patterns(const SubmitHosts& running, const SubmitHosts& fresh,
                             const std::filesystem::path& folder);

}  // namespace drover
