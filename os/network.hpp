#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/files.hpp"

namespace drover::os {

/// The network interface by which this host reaches that one. Nothing is sent.
std::optional<std::string> interface_towards(const std::string& host);
/// Of interfaces that are up, other than loopback.
std::vector<std::string> own_ipv4_addresses();
/// Whether this is written as the address of one of this host's interfaces.
bool is_own_address(const std::string& host);

/// `address` is in numbers. Port 0 stands for any that is free.
Result<Fd> listen_tcp(const std::string& address, uint16_t port);
uint16_t port_of(const Fd& socket);

/// The user who owns the other end of a TCP connection within this host. Fails once that is closed.
Result<uint32_t> owner_of_peer(const Fd& connection);

}  // namespace drover::os
