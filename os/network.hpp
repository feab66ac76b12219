#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/files.hpp"

namespace drover::os {

/// Returns the network interface through which this host would reach `host`. It sends nothing.
std::optional<std::string> interface_towards(const std::string& host);
/// Returns that interface's address.
std::optional<std::string> address_towards(const std::string& host);
/// Returns the addresses of the interfaces that are up, except for loopback.
std::vector<std::string> own_ipv4_addresses();
/// Whether `host` is the numeric address of one of this host's interfaces.
bool is_own_address(const std::string& host);

/// `address` must be numeric. Port 0 means any free port.
Result<Fd> listen_tcp(const std::string& address, uint16_t port);
uint16_t port_of(const Fd& socket);

/// Returns the user who owns the other end of a TCP connection within this host. It fails once that
/// end is closed.
Result<uint32_t> owner_of_peer(const Fd& connection);

}  // namespace drover::os
