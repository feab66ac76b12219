#include "os/network.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>

#include "os/files.hpp"

namespace drover::os {
namespace {

struct Interface {
  std::string name;
  std::string address;
  bool is_loopback = false;
};

std::string as_text(const sockaddr* address) {
  std::array<char, NI_MAXHOST> text{};
  ::getnameinfo(address, sizeof(sockaddr_in6), text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
  return text.data();
}

std::vector<Interface> interfaces() {
  ifaddrs* first = nullptr;
  ::getifaddrs(&first);
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  std::vector<Interface> found;
  for (const ifaddrs* next = first; next != nullptr; next = next->ifa_next) {
    const sockaddr* address = next->ifa_addr;
    if (address != nullptr && (next->ifa_flags & IFF_UP) != 0 &&
        (address->sa_family == AF_INET || address->sa_family == AF_INET6)) {
      found.push_back({next->ifa_name, as_text(address), (next->ifa_flags & IFF_LOOPBACK) != 0});
    }
  }
  return found;
}

}  // namespace

std::optional<std::string> interface_towards(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_DGRAM};
  addrinfo* remote = nullptr;
  if (::getaddrinfo(host.c_str(), "9", &hints, &remote) != 0) {
    return std::nullopt;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(remote, ::freeaddrinfo);
  const Fd probe(::socket(remote->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_storage storage{};
  auto* local = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  if (::connect(probe.get(), remote->ai_addr, remote->ai_addrlen) != 0 ||
      ::getsockname(probe.get(), local, &size) != 0) {
    return std::nullopt;
  }
  const std::vector<Interface> all = interfaces();
  const auto found = std::ranges::find(all, as_text(local), &Interface::address);
  return found == all.end() ? std::nullopt : std::optional(found->name);
}

std::vector<std::string> own_ipv4_addresses() {
  std::vector<std::string> addresses;
  for (const auto& [name, address, is_loopback] : interfaces()) {
    if (!is_loopback && address.find(':') == std::string::npos) {
      addresses.push_back(address);
    }
  }
  return addresses;
}

bool is_own_address(const std::string& host) {
  return std::ranges::count(interfaces(), host, &Interface::address) > 0;
}

Result<Fd> listen_tcp(const std::string& address, uint16_t port) {
  const std::string place = fmt::format("port {} of {}", port, address);
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) {
    return failure("listen on", place, EINVAL);
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, ::freeaddrinfo);
  Fd socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int yes = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (::bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    return failure("listen on", place);
  }
  return socket;
}

uint16_t port_of(const Fd& socket) {
  sockaddr_in6 own{};  // The port is at the same place in both families.
  socklen_t size = sizeof own;
  ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&own), &size);
  return ntohs(own.sin6_port);
}

}  // namespace drover::os
