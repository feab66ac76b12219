#include "transport/daemon/descriptors.hpp"

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <utility>

#include "os/host.hpp"
#include "transport/listener.hpp"

namespace drover {
namespace {

void log_refusal() {
  static std::atomic<os::SteadyTime> next_line = os::SteadyTime::min();
  if (const os::SteadyTime now = os::steady_now(); now >= next_line.load()) {
    next_line = now + std::chrono::minutes(1);
    spdlog::warn("closing new connections, since few descriptors are left; raise 'ulimit -Hn'");
  }
}

}  // namespace

size_t descriptors_for_connections() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  return descriptors_for_connections(files.rlim_cur);
}

}  // namespace drover

/// Replaces the C library's accept4 in every daemon, to close connections that would use up the
/// descriptors. ZeroMQ accepts connections without any bound, and aborts the process when no
/// descriptor is left for one on a local socket.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): those are reserved names.
extern "C" int accept4(int listener, sockaddr* address, socklen_t* size, int flags) {
  const auto accepted = static_cast<int>(::syscall(SYS_accept4, listener, address, size, flags));
  // The kernel gives out the lowest free number, so this one tells how many are in use.
  if (std::cmp_greater_equal(accepted, drover::descriptors_for_connections())) {
    ::close(accepted);
    drover::log_refusal();
    errno = ECONNABORTED;
    return -1;
  }
  if (accepted < 0 && errno == EMFILE) {
    errno = ENFILE;  // ZeroMQ tries again after ENFILE, but aborts on EMFILE.
  }
  return accepted;
}
