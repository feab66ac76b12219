#include "cli/personal_cluster.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <thread>

#include "cli/terminal.hpp"
#include "core/text.hpp"
#include "os/process.hpp"
#include "transport/client.hpp"
#include "transport/curve_keys.hpp"
#include "transport/node_settings.hpp"

namespace drover::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestStart = 5min;
constexpr Duration kLongestStop = 10s;
constexpr Duration kGlance = 5ms;

/// Makes `up` and `down` take turns.
Result<os::Fd> take_turn(const ClusterFolder& folder) {
  DROVER_TRY(os::Fd lock, os::open(folder.path() / "up.lock", O_RDWR | O_CREAT));
  if (::flock(lock.get(), LOCK_EX) != 0) {
    return os::failure("lock", folder.path().native());
  }
  return lock;
}

/// Returns whether it was running.
Result<bool> stop(const ClusterFolder& folder, Daemon daemon) {
  const auto pid = os::PidFile::holder(folder.pid_file(daemon));
  if (pid && !os::signal_and_await(*pid, SIGTERM, kLongestStop) &&
      !os::signal_and_await(*pid, SIGKILL, kLongestStop)) {
    return fail(Fault::system, "the {} (pid {}) will not stop", to_string(daemon), *pid);
  }
  std::filesystem::remove(folder.pid_file(daemon));
  return pid.has_value();
}

class Starter {
 public:
  explicit Starter(ClusterFolder folder) : folder_(std::move(folder)) {}

  /// Starts what is missing. Returns whether all three hold their pid files.
  Result<bool> tend() {
    bool are_all_there = true;
    for (const Daemon daemon : {Daemon::server, Daemon::door, Daemon::agent}) {
      const auto child = children_.find(daemon);
      if (child != children_.end() && os::reap(child->second.pid, false)) {
        return fail(Fault::system, "the {} could not start: {}", to_string(daemon),
                    last_words(daemon, child->second.log_size));
      }
      if (!os::PidFile::holder(folder_.pid_file(daemon))) {
        are_all_there = false;
        if (child == children_.end()) {
          DROVER_CHECK(start(daemon));
        }
      }
    }
    return are_all_there;
  }

  [[nodiscard]] bool has_started_any() const { return !children_.empty(); }

  void stop_what_was_started() {
    for (const auto& [daemon, child] : children_) {
      if (::kill(child.pid, 0) == 0) {
        os::signal_and_await(child.pid, SIGTERM, kLongestStop);
      }
    }
  }

 private:
  struct Child {
    pid_t pid = 0;
    off_t log_size = 0;
  };

  Result<> start(Daemon daemon) {
    DROVER_TRY(const os::Fd log, os::open(folder_.log_file(daemon), O_WRONLY | O_CREAT | O_APPEND));
    const off_t log_size = ::lseek(log.get(), 0, SEEK_END);
    const os::Path program = os::sibling_program(fmt::format("drover-{}", to_string(daemon)));
    DROVER_TRY(const pid_t pid, os::spawn({.arguments = {program, "--dir", folder_.path()},
                                           .descriptors = {-1, log.get(), log.get()}}));
    children_[daemon] = {pid, log_size};
    return {};
  }

  [[nodiscard]] std::string last_words(Daemon daemon, off_t from) const {
    constexpr std::string_view kMarker = " error: ";
    const os::Path path = folder_.log_file(daemon);
    const std::string said = os::open(path, O_RDONLY)
                                 .and_then([&](const os::Fd& log) {
                                   ::lseek(log.get(), from, SEEK_SET);
                                   return os::read_all(log.get(), "the log", mebibytes(1));
                                 })
                                 .value_or("");
    const size_t at = said.rfind(kMarker);
    return at == std::string::npos ? "see " + path.string()
                                   : std::string(trim(said.substr(at + kMarker.size())));
  }

  ClusterFolder folder_;
  std::map<Daemon, Child> children_;
};

/// Stops the agent if it has the wrong size. Its jobs run on.
Result<NodeSettings> settle_node(const ClusterFolder& folder, const NodeSize& size) {
  DROVER_TRY(const NodeSettings before, load_node_settings(folder));
  NodeSettings settings{before.name, size.slots ? size.slots : before.slots,
                        size.memory ? size.memory : before.memory};
  // Saved even if all is default, so that the node keeps its name when the host's changes.
  if (settings != before || !std::filesystem::exists(folder.agent_config())) {
    DROVER_CHECK(save_node_settings(folder, settings));
    DROVER_CHECK(stop(folder, Daemon::agent));
  }
  return settings;
}

void warn_if_edited(const os::Path& config, Time server_started) {
  std::error_code missing;
  const auto edited = std::filesystem::last_write_time(config, missing);
  if (!missing && std::chrono::file_clock::to_sys(edited) > server_started) {
    warn(fmt::format(
        "{} has changed since the server started; 'drover down && drover up' applies it",
        config.string()));
  }
}

Result<NodeRecord> await_node(const ClusterFolder& folder, Starter& starter,
                              const NodeSettings& wanted) {
  Client client(folder, {.patience = kLongestStart});
  std::optional<CallTag> asked;
  for (const auto deadline = os::steady_now() + kLongestStart; os::steady_now() < deadline;) {
    DROVER_TRY(const bool are_all_there, starter.tend());
    if (are_all_there) {
      if (!asked) {
        DROVER_TRY(asked, client.send(DescribeCluster{}));
      }
      DROVER_TRY(auto response, client.poll(*asked, os::steady_now() + kGlance));
      if (!response) {
        continue;
      }
      asked.reset();
      DROVER_TRY(const ClusterView view, Client::expect<ClusterView>(std::move(*response)));
      for (const auto& [node, used, jobs] : view.nodes) {
        if (node.name == wanted.name && node.state != NodeState::down &&
            starter.tend().value_or(false)) {
          warn_if_edited(folder.server_config(), view.server_started);
          return node;
        }
      }
      if (view.is_read_only) {
        return tl::unexpected(view.refusal.value());
      }
    }
    std::this_thread::sleep_for(kGlance);
  }
  return fail(Fault::unreachable, "the cluster did not come up in {}; see the logs in {}",
              format_duration(kLongestStart), folder.path().string());
}

}  // namespace

Result<ClusterUp> bring_up(const os::Path& path, const NodeSize& size) {
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::create(path));
  DROVER_TRY(const os::Fd turn, take_turn(folder));
  DROVER_CHECK(ensure_keys(folder));
  DROVER_TRY(const NodeSettings settings, settle_node(folder, size));
  Starter starter(folder);
  Result<NodeRecord> node = await_node(folder, starter, settings);
  if (!node) {
    if (node.error().fault != Fault::disk_full) {  // That one mends itself when there is room.
      starter.stop_what_was_started();
    }
    return tl::unexpected(std::move(node.error()));
  }
  return ClusterUp{folder, std::move(*node), starter.has_started_any()};
}

Result<ClusterDown> bring_down(const os::Path& path) {
  ClusterDown down;
  if (!std::filesystem::exists(path)) {
    return down;
  }
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(path));
  DROVER_TRY(const os::Fd turn, take_turn(folder));
  // The agent goes first, so that nothing starts after the running jobs have been counted.
  DROVER_TRY(down.was_running, stop(folder, Daemon::agent));
  if (os::PidFile::holder(folder.pid_file(Daemon::server))) {
    Client client(folder, {.patience = 1s});
    const auto response = client.send(DescribeCluster{}).and_then([&](CallTag tag) {
      return client.poll(tag, os::steady_now() + 2s);
    });
    if (const auto* view =
            response && *response ? std::get_if<ClusterView>(&**response) : nullptr) {
      for (const NodeView& node : view->nodes) {
        down.jobs_still_running += node.jobs;
      }
    }
  }
  for (const Daemon daemon : {Daemon::server, Daemon::door}) {
    DROVER_TRY(const bool was_running, stop(folder, daemon));
    down.was_running = down.was_running || was_running;
  }
  return down;
}

}  // namespace drover::cli
