#include "agent/pmix/posix/connections.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>

namespace drover::pmi {
namespace {

/// A pipe that carries the numbers of descriptors. Its reading end stands in for the library's
/// listening socket, so that the library wakes when a connection is there.
std::array<int, 2> handed_over = {-1, -1};
std::atomic<bool> is_replaced = false;

}  // namespace

Result<> replace_library_listener() {
  if (::pipe2(handed_over.data(), O_CLOEXEC) != 0) {
    return os::failure("make", "a pipe");
  }
  return {};
}

Result<> check_library_listener() {
  if (!is_replaced) {
    return fail(Fault::unsupported, "this libpmix listens in a way that Drover cannot guard");
  }
  return {};
}

void hand_to_library(const os::Fd& connection) {
  const int copy = ::fcntl(connection.get(), F_DUPFD_CLOEXEC, 0);
  if (copy >= 0 && ::write(handed_over[1], &copy, sizeof copy) < 0) {
    ::close(copy);
  }
}

}  // namespace drover::pmi

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
extern "C" int listen(int socket, int /*backlog*/) noexcept {
  drover::pmi::is_replaced = ::dup3(drover::pmi::handed_over[0], socket, O_CLOEXEC) >= 0;
  return drover::pmi::is_replaced ? 0 : -1;
}

extern "C" int accept(int listener, sockaddr* address, socklen_t* size) {
  int connection = -1;
  if (::read(listener, &connection, sizeof connection) > 0 && address != nullptr) {
    ::getpeername(connection, address, size);
  }
  return connection;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
