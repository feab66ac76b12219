#include "os/network.hpp"

#include <ifaddrs.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>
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

/// Copies an address and its port into the form that sock_diag takes.
void copy_endpoint(const sockaddr_storage& from, void* address, uint16_t& port) {
  if (from.ss_family == AF_INET) {
    const auto& end = reinterpret_cast<const sockaddr_in&>(from);
    std::memcpy(address, &end.sin_addr, sizeof end.sin_addr);
    port = end.sin_port;
  } else {
    const auto& end = reinterpret_cast<const sockaddr_in6&>(from);
    std::memcpy(address, &end.sin6_addr, sizeof end.sin6_addr);
    port = end.sin6_port;
  }
}

}  // namespace

std::optional<std::string> address_towards(const std::string& host) {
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
  return as_text(local);
}

std::optional<std::string> interface_towards(const std::string& host) {
  const std::vector<Interface> all = interfaces();
  const auto found =
      std::ranges::find(all, address_towards(host).value_or(""), &Interface::address);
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
  sockaddr_in6 own{};  // The port is at the same offset for IPv4 and IPv6.
  socklen_t size = sizeof own;
  ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&own), &size);
  return ntohs(own.sin6_port);
}

Result<uint32_t> owner_of_peer(const Fd& connection) {
  constexpr std::string_view kVerb = "ask the kernel";
  constexpr std::string_view kWhat = "who has connected";
  sockaddr_storage own{};
  sockaddr_storage peer{};
  socklen_t size = sizeof own;
  if (::getsockname(connection.get(), reinterpret_cast<sockaddr*>(&own), &size) != 0 ||
      ::getpeername(connection.get(), reinterpret_cast<sockaddr*>(&peer), &size) != 0) {
    return failure(kVerb, kWhat);
  }

  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{};
  question.header = {.nlmsg_len = sizeof question,
                     .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                     .nlmsg_flags = NLM_F_REQUEST};
  question.body.sdiag_family = static_cast<uint8_t>(peer.ss_family);
  question.body.sdiag_protocol = IPPROTO_TCP;
  inet_diag_sockid& wanted = question.body.id;
  copy_endpoint(peer, &wanted.idiag_src, wanted.idiag_sport);
  copy_endpoint(own, &wanted.idiag_dst, wanted.idiag_dport);
  std::ranges::fill(wanted.idiag_cookie, INET_DIAG_NOCOOKIE);

  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const Fd kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel || ::send(kernel.get(), &question, sizeof question, 0) < 0 ||
      ::recv(kernel.get(), &answer, sizeof answer, 0) < 0) {
    return failure(kVerb, kWhat);
  }
  // Two answers must not be trusted. A socket that has been closed has no inode, and may seem to
  // belong to root. If the socket is gone altogether, the kernel describes any socket that listens
  // on the same port instead.
  if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || answer.body.idiag_inode == 0 ||
      answer.body.id.idiag_dport != wanted.idiag_dport) {
    return failure(kVerb, kWhat, ENOTCONN);
  }
  return answer.body.idiag_uid;
}

}  // namespace drover::os
