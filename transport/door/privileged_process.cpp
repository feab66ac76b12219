#include "transport/door/privileged_process.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <utility>

#include "core/base/text.hpp"
#include "os/accounts.hpp"
#include "os/host.hpp"
#include "os/process.hpp"
#include "transport/daemon/log_file.hpp"

namespace drover {
namespace {

using Packet = std::array<char, 4096>;

/// Runs in a child of the privileged process. It becomes the user, and starts the helper.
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

Result<std::pair<os::Fd, os::Fd>> make_socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return os::failure("make", "a socket");
  }
  return std::pair(os::Fd(ends[0]), os::Fd(ends[1]));
}

/// Space for the descriptor that is passed along with a packet.
struct DescriptorSpace {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

/// Answers one request for the log, with the file or with why it cannot be opened.
void send_log(int door, const LogOpener& opener) {
  LogChange change{};
  if (::recv(door, &change, sizeof change, 0) <= 0) {
    return;
  }
  const Result<os::Fd> log = opener(change);
  std::string text = log ? "opened" : log.error().message;
  iovec part{text.data(), text.size()};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  DescriptorSpace control;
  if (log) {
    redirect_log(*log);
    message.msg_control = &control;
    message.msg_controllen = sizeof control;
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    const int descriptor = log->get();
    std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  }
  ::sendmsg(door, &message, MSG_NOSIGNAL);
}

Result<os::Fd> ask_for_log(int privileged, LogChange change) {
  Packet packet{};
  iovec part{packet.data(), packet.size()};
  DescriptorSpace control;
  msghdr message{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  ::send(privileged, &change, sizeof change, MSG_NOSIGNAL);
  const ssize_t size = ::recvmsg(privileged, &message, MSG_CMSG_CLOEXEC);
  if (size <= 0) {
    return fail(Fault::system, "cannot open the log, since the door's root process has died");
  }
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header == nullptr) {
    return fail(Fault::system, "{}", std::string_view(packet.data(), static_cast<size_t>(size)));
  }
  int descriptor = -1;
  std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
  return os::Fd(descriptor);
}

[[noreturn]] void serve(int door, int log_requests, const std::optional<LogOpener>& opener,
                        const ClusterFolder& folder, const HostSettings& host) {
  const os::Path program = os::sibling_program("drover-courier");
  std::signal(SIGCHLD, SIG_IGN);
  Packet packet{};
  while (true) {
    std::array items = {pollfd{door, POLLIN, 0}, pollfd{opener ? log_requests : -1, POLLIN, 0}};
    ::poll(items.data(), items.size(), -1);
    if (items[0].revents == 0) {
      if (items[1].revents != 0) {
        send_log(log_requests, *opener);
      }
      continue;
    }
    const ssize_t size = ::recv(door, packet.data(), packet.size(), 0);
    if (size <= 0) {
      break;
    }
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

Result<PrivilegedProcess> PrivilegedProcess::start(const ClusterFolder& folder,
                                                   const HostSettings& host) {
  DROVER_TRY(auto helper_requests, make_socket_pair());
  DROVER_TRY(auto log_requests, make_socket_pair());
  const std::optional<LogOpener> opener = opener_of_own_log(folder.log_file(Daemon::door));
  const pid_t child = ::fork();
  if (child < 0) {
    return os::failure("start", "a process");
  }
  if (child == 0) {
    helper_requests.first = {};
    log_requests.first = {};
    serve(helper_requests.second.get(), log_requests.second.get(), opener, folder, host);
  }
  if (opener) {
    open_logs_with([privileged = std::make_shared<os::Fd>(std::move(log_requests.first))](
                       LogChange change) { return ask_for_log(privileged->get(), change); });
  }
  return PrivilegedProcess(std::move(helper_requests.first));
}

void PrivilegedProcess::start_file_helper(const std::string& user) const {
  ::send(socket_.get(), user.data(), user.size(), MSG_NOSIGNAL);
}

std::optional<HelperFailed> PrivilegedProcess::next_failure() const {
  Packet packet{};
  const ssize_t size = ::recv(socket_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  if (size == 0) {
    throw std::runtime_error("the door's root process has died; start the door again");
  }
  if (size < 0) {
    return std::nullopt;
  }
  const auto [user, message] = cut({packet.data(), static_cast<size_t>(size)}, '\0');
  return HelperFailed{std::string(user), {Fault::forbidden, std::string(message.value_or(""))}};
}

}  // namespace drover
