// drover-pmix is the PMIx server of one step on one node, and the only program that links libpmix.
// The step's process starts it when the first task connects, and ends it by closing their link.

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "agent/pmi/posix/pmix_process.hpp"
#include "agent/pmi/posix/sockets.hpp"
#include "agent/pmix/posix/connections.hpp"
#include "agent/pmix/posix/host.hpp"
#include "agent/pmix/posix/registration.hpp"
#include "core/base/framing.hpp"
#include "core/protocol/codec/wire.hpp"
#include "os/host.hpp"
#include "os/process.hpp"

namespace drover::pmi {
namespace {

os::Fd inherited(PmixDescriptor which) { return os::Fd(static_cast<int>(which)); }

/// What this process waits on.
class Inputs {
 public:
  [[nodiscard]] int link() const { return link_.get(); }

  /// Waits for the next frame from the step's process, and returns nothing when it is time to end.
  /// Meanwhile it hands new connections to the library, if that is ready.
  Result<std::optional<std::string_view>> next_frame() {
    while (true) {
      if (auto frame = frames_.next(); !frame || *frame) {
        return frame;
      }
      if (!wait(is_library_ready_)) {
        return std::nullopt;
      }
      if (const os::Fd connection =
              is_library_ready_ ? accept_from_own_user(listener_) : os::Fd()) {
        hand_to_library(connection);
      }
    }
  }

  void on_library_ready() {
    is_library_ready_ = true;
    hand_to_library(connection_);
    if (listener_) {
      connection_ = {};
    }
  }

  /// Forks for each connection. It returns true in a child, which then serves only that connection
  /// and ends with it, and false in the parent when it is time to end.
  Result<bool> fork_for_each_connection() {
    std::signal(SIGCHLD, SIG_IGN);
    while (true) {
      if (connection_) {
        const pid_t child = ::fork();
        if (child < 0) {
          return os::failure("start", "a process");
        }
        if (child == 0) {
          listener_ = {};
          return true;
        }
      }
      if (!wait(true)) {
        return false;
      }
      connection_ = accept_from_own_user(listener_);
    }
  }

 private:
  /// Returns false if the link is closed, or the only connection of a child.
  bool wait(bool wants_connections) {
    std::array items = {pollfd{link_.get(), POLLIN, 0},
                        pollfd{wants_connections ? listener_.get() : -1, POLLIN, 0},
                        pollfd{listener_ ? -1 : connection_.get(), POLLRDHUP, 0}};
    ::poll(items.data(), items.size(), -1);
    const auto bytes = receive_some(link_);
    frames_.feed(bytes.value_or(""));
    return bytes && items[2].revents == 0;
  }

  os::Fd link_ = inherited(PmixDescriptor::link);
  os::Fd listener_ = inherited(PmixDescriptor::listener);
  os::Fd connection_ = inherited(PmixDescriptor::first_connection);
  FrameReader frames_{kLargestMessage};
  bool is_library_ready_ = false;
};

Result<> serve_tasks(Inputs& inputs, Host& host) {
  DROVER_CHECK(check_library_listener());
  inputs.on_library_ready();
  while (true) {
    DROVER_TRY(const auto frame, inputs.next_frame());
    if (!frame) {
      return {};
    }
    DROVER_TRY(Message message, decode<Message>(*frame));
    host.receive(std::move(message));
  }
}

Result<> serve_step(Inputs& inputs, Host& host, const PmiLayout& layout) {
  // A lone task may run many programs, each as rank 0. Each needs a server of its own, because
  // libpmix completes no fence of a rank once a program of that rank has crashed.
  if (layout.has_one_task()) {
    DROVER_TRY(const bool is_child, inputs.fork_for_each_connection());
    if (!is_child) {
      return {};
    }
  }
  DROVER_CHECK(replace_library_listener());
  std::string folder = os::variable("TMPDIR").value_or("/tmp") + "/drover-pmix-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) {
    return os::failure("make", folder);
  }
  pmix_server_module_t callbacks = Host::callbacks();
  Result<> served =
      start_library(callbacks, layout, folder).and_then([&] { return serve_tasks(inputs, host); });
  PMIx_server_finalize();  // This removes the files that tasks have registered.
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  return served;
}

int run() {
  // A signal for all of a job's processes is meant for the tasks, which may need PMIx to finish.
  sigset_t signals{};
  ::sigfillset(&signals);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  os::raise_open_file_limit();

  Inputs inputs;
  const auto frame = inputs.next_frame();
  const auto layout = decode<PmiLayout>(frame.value_or(std::nullopt).value_or(""));
  if (!layout) {
    std::fputs("drover-pmix: it is started by Drover's steps, not by hand\n", stderr);
    return EXIT_FAILURE;
  }
  Host host(*layout, inputs.link());
  const Result<> served = serve_step(inputs, host, *layout);
  if (!served) {
    host.send(PmiAbort{layout->own_tasks().front(), 1,
                       fmt::format("PMIx has failed on {}: {}", layout->nodes.at(layout->node),
                                   served.error().message)});
  }
  return served ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace drover::pmi

int main() { return drover::pmi::run(); }
