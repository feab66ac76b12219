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

}  // namespace drover::os
