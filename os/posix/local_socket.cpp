#include "os/local_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>

namespace drover::os {
namespace {

/// The part of an abstract address that comes before the name.
constexpr socklen_t kAbstractPrefix = offsetof(sockaddr_un, sun_path) + 1;

std::optional<uid_t> user_at_other_end(const Fd& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0
             ? std::optional(peer.uid)
             : std::nullopt;
}

}  // namespace

Result<Fd> listen_locally() {
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const sockaddr unnamed{.sa_family = AF_UNIX};
  if (::bind(socket.get(), &unnamed, sizeof unnamed.sa_family) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    return failure("make", "a socket");
  }
  return socket;
}

std::string local_name(const Fd& listener) {
  sockaddr_un address{};
  socklen_t size = sizeof address;
  if (::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) {
    return {};
  }
  return {&address.sun_path[1], size - kAbstractPrefix};
}

Result<Fd> connect_locally(std::string_view name) {
  // Inside a container with a user namespace, root has this id.
  constexpr uid_t kUnmapped = 65534;
  sockaddr_un address{.sun_family = AF_UNIX};
  const auto length =
      static_cast<socklen_t>(name.copy(&address.sun_path[1], sizeof address.sun_path - 1));
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), kAbstractPrefix + length) !=
      0) {
    return failure("connect to", "a socket");
  }
  const std::optional<uid_t> user = user_at_other_end(socket);
  if (user != ::geteuid() && user != 0 && user != kUnmapped) {
    return fail(Fault::forbidden, "the socket belongs to another user");
  }
  return socket;
}

std::optional<Fd> accept_own_user(const Fd& listener) {
  while (Fd socket{::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    if (user_at_other_end(socket) == ::geteuid()) {
      return socket;
    }
  }
  return std::nullopt;
}

Result<std::pair<Fd, Fd>> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return failure("make", "a socket");
  }
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

size_t BufferedSocket::flush() {
  const size_t waiting = unsent().count;
  if (waiting == 0) {
    return 0;
  }
  const ssize_t written =
      ::send(socket_.get(), &unsent_[sent_], waiting, MSG_DONTWAIT | MSG_NOSIGNAL);
  if (written < 0 && errno == EAGAIN) {
    return 0;
  }
  const size_t gone = written < 0 ? waiting : static_cast<size_t>(written);
  sent_ += gone;
  if (sent_ > unsent_.size() / 2) {
    unsent_.erase(0, std::exchange(sent_, 0));
  }
  return gone;
}

std::optional<std::string> BufferedSocket::read() {
  std::array<char, size_t{1} << 16U> buffer;  // NOLINT(*-member-init): recv() fills it.
  const ssize_t got = ::recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (got > 0) {
    return std::string(buffer.data(), static_cast<size_t>(got));
  }
  return got < 0 && errno == EAGAIN ? std::optional(std::string()) : std::nullopt;
}

}  // namespace drover::os
