// drover-pmix is the PMIx server of one step on one node, and the only program that links libpmix.
// The step's process starts it when the first task connects, and ends it by closing their link.

#include <fmt/format.h>
#include <poll.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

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

/// The link to the step's process, for reading.
class Link {
 public:
  [[nodiscard]] int descriptor() const { return socket_.get(); }

  /// Waits for the next frame, and returns nothing once the link is closed. Meanwhile it hands the
  /// listener's connections to the library.
  Result<std::optional<std::string_view>> next(const os::Fd& listener) {
    while (true) {
      if (auto frame = frames_.next(); !frame || *frame) {
        return frame;
      }
      std::array items = {pollfd{socket_.get(), POLLIN, 0}, pollfd{listener.get(), POLLIN, 0}};
      ::poll(items.data(), items.size(), -1);
      if (const os::Fd connection = accept_from_own_user(listener)) {
        hand_to_library(connection);
      }
      const auto bytes = receive_some(socket_);
      if (!bytes) {
        return std::nullopt;
      }
      frames_.feed(*bytes);
    }
  }

 private:
  os::Fd socket_ = inherited(PmixDescriptor::link);
  FrameReader frames_{kLargestMessage};
};

Result<> serve_tasks(Link& link, Host& host) {
  DROVER_CHECK(check_library_listener());
  hand_to_library(inherited(PmixDescriptor::first_connection));
  const os::Fd listener = inherited(PmixDescriptor::listener);
  while (true) {
    DROVER_TRY(const auto frame, link.next(listener));
    if (!frame) {
      return {};
    }
    DROVER_TRY(Message message, decode<Message>(*frame));
    host.receive(std::move(message));
  }
}

Result<> serve_step(Link& link, Host& host, const PmiLayout& layout) {
  DROVER_CHECK(replace_library_listener());
  std::string folder = os::variable("TMPDIR").value_or("/tmp") + "/drover-pmix-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) {
    return os::failure("make", folder);
  }
  pmix_server_module_t callbacks = Host::callbacks();
  Result<> served =
      start_library(callbacks, layout, folder).and_then([&] { return serve_tasks(link, host); });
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

  Link link;
  const auto frame = link.next(os::Fd());
  const auto layout = decode<PmiLayout>(frame.value_or(std::nullopt).value_or(""));
  if (!layout) {
    std::fputs("drover-pmix: it is started by Drover's steps, not by hand\n", stderr);
    return EXIT_FAILURE;
  }
  Host host(*layout, link.descriptor());
  const Result<> served = serve_step(link, host, *layout);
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
