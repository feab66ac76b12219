#pragma once

#include <optional>
#include <string>
#include <vector>

namespace drover::os {

/// The network interface by which this host reaches that one. Nothing is sent.
std::optional<std::string> interface_towards(const std::string& host);
/// Of interfaces that are up, other than loopback.
std::vector<std::string> own_ipv4_addresses();
/// Whether this is written as the address of one of this host's interfaces.
bool is_own_address(const std::string& host);

}  // namespace drover::os
