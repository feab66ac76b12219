#include "agent/pmi/posix/sockets.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "os/network.hpp"

namespace drover::pmi {

Result<std::pair<os::Fd, os::Fd>> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return os::failure("make", "a socket for PMI");
  }
  return std::pair(os::Fd(ends[0]), os::Fd(ends[1]));
}

std::optional<std::string> receive_some(const os::Fd& socket) {
  std::array<char, size_t{1} << 16U> buffer;  // NOLINT(*-member-init): recv() fills it.
  const ssize_t got = ::recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (got > 0) {
    return std::string(buffer.data(), static_cast<size_t>(got));
  }
  return got < 0 && errno == EAGAIN ? std::optional(std::string()) : std::nullopt;
}

void send_some(const os::Fd& socket, std::string& output) {
  if (output.empty()) {
    return;
  }
  const ssize_t sent =
      ::send(socket.get(), output.data(), output.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent >= 0 || errno != EAGAIN) {
    output.erase(0, sent >= 0 ? static_cast<size_t>(sent) : output.size());
  }
}

os::Fd accept_from_own_user(const os::Fd& listener) {
  os::Fd connection(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  return connection && os::owner_of_peer(connection) == ::geteuid() ? std::move(connection)
                                                                    : os::Fd();
}

}  // namespace drover::pmi
