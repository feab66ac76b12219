#include "transport/porter.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>

#include "core/text.hpp"
#include "os/accounts.hpp"
#include "os/host.hpp"
#include "os/process.hpp"

namespace drover {
namespace {

using Packet = std::array<char, 4096>;

/// Runs in a child of the porter, which it turns into the user.
Result<> start_helper(const std::string& user, const ClusterFolder& folder,
                      const HostSettings& host, const os::Path& program) {
  // The holder of a user's key may have another name on their own machine.
  DROVER_TRY(const auto identity,
             os::identity_to_assume(host.user ? os::user_name(::geteuid()) : user,
                                    host.rules.allows_root));
  if (identity && !os::become(*identity)) {
    return os::failure("become", user);
  }
  const std::string home = (identity ? identity->account : os::own_account()).home;
  DROVER_CHECK(
      os::spawn({.arguments = {program, "files"},
                 .descriptors = {-1, -1, -1},
                 .environment = {{"DROVER_DIR=" + folder.path().string(), "HOME=" + home}}}));
  return {};
}

[[noreturn]] void serve(int door, const ClusterFolder& folder, const HostSettings& host) {
  const os::Path program = os::sibling_program("drover-courier");
  std::signal(SIGCHLD, SIG_IGN);
  Packet packet{};
  for (ssize_t size = 0; (size = ::recv(door, packet.data(), packet.size(), 0)) > 0;) {
    const std::string user(packet.data(), static_cast<size_t>(size));
    const pid_t child = ::fork();
    if (child > 0) {
      continue;
    }
    const Result<> started =
        child == 0 ? start_helper(user, folder, host, program) : os::failure("start", "a process");
    if (!started) {
      const std::string report = user + '\0' + started.error().message;
      ::send(door, report.data(), report.size(), MSG_NOSIGNAL);
    }
    if (child == 0) {
      break;
    }
  }
  ::_exit(0);
}

}  // namespace

Result<Porter> Porter::start(const ClusterFolder& folder, const HostSettings& host) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return os::failure("make", "a socket");
  }
  os::Fd doors_end(ends[0]);
  const os::Fd porters_end(ends[1]);
  const pid_t child = ::fork();
  if (child == 0) {
    doors_end = {};
    serve(porters_end.get(), folder, host);
  }
  return child < 0 ? os::failure("start", "a process")
                   : Result<Porter>(Porter(std::move(doors_end)));
}

void Porter::summon(const std::string& user) const {
  ::send(socket_.get(), user.data(), user.size(), MSG_NOSIGNAL);
}

std::optional<SummonFailed> Porter::next_failure() const {
  Packet packet{};
  const ssize_t size = ::recv(socket_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  if (size == 0) {
    throw std::runtime_error("the door's porter has died; start the door again");
  }
  if (size < 0) {
    return std::nullopt;
  }
  const auto [user, message] = cut({packet.data(), static_cast<size_t>(size)}, '\0');
  return SummonFailed{std::string(user), {Fault::forbidden, std::string(message.value_or(""))}};
}

}  // namespace drover
