#include "client/connection/posix/daemons.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <thread>
#include <utility>

#include "client/connection/client.hpp"
#include "client/text/terminal.hpp"
#include "config/host_settings.hpp"
#include "config/web_settings.hpp"
#include "core/base/text.hpp"
#include "os/process.hpp"
#include "transport/curve_keys.hpp"

namespace drover::frontend {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestStart = 5min;
/// A shorter limit for a server on another host, which may simply be down.
constexpr Duration kLongestConnect = 15s;
/// How long a standby may be without a leader before that is reported.
constexpr Duration kBeforeGivingUp = 5s;
constexpr Duration kLongestStop = 10s;
constexpr Duration kPollInterval = 5ms;

/// Takes the lock that keeps `drover up` and `drover down` from running at the same time.
Result<os::Fd> lock_up_and_down(const ClusterFolder& folder) {
  DROVER_TRY(os::Fd lock, os::open(folder.path() / "up.lock", O_RDWR | O_CREAT));
  if (::flock(lock.get(), LOCK_EX) != 0) {
    return os::failure("lock", folder.path().native());
  }
  return lock;
}

class DaemonStarter {
 public:
  DaemonStarter(ClusterFolder folder, std::vector<Daemon> daemons)
      : folder_(std::move(folder)), daemons_(std::move(daemons)) {}

  /// Starts the daemons that are not running. Returns whether all of them hold their pid files, and
  /// fails if one that it started has exited.
  Result<bool> start_missing() {
    bool are_all_there = true;
    for (const Daemon daemon : daemons_) {
      const auto child = children_.find(daemon);
      if (child != children_.end() && os::reap(child->second.pid, false)) {
        return fail(Fault::system, "the {} could not start: {}",
                    daemon == Daemon::web ? "dashboard" : to_string(daemon),
                    last_logged_error(folder_, daemon, child->second.log_size));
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

  ClusterFolder folder_;
  std::vector<Daemon> daemons_;
  std::map<Daemon, Child> children_;
};

/// Writes the node's size to host.toml. If that changes it, the agent is stopped so that it starts
/// again with the new size. Its jobs run on.
Result<HostSettings> apply_node_size(const ClusterFolder& folder, const NodeSize& size) {
  DROVER_TRY(const HostSettings before, load_host_settings(folder));
  SettingList changes;
  if (!std::filesystem::exists(folder.host_config())) {
    // The name is written down so that the node keeps it if the host is renamed.
    changes.emplace_back("name", fmt::format("\"{}\"", before.name));
  }
  if (size.slots && size.slots != before.slots) {
    changes.emplace_back("slots", std::to_string(*size.slots));
  }
  if (size.memory && size.memory != before.memory) {
    changes.emplace_back("memory", fmt::format("\"{}\"", size.memory->count));
  }
  DROVER_CHECK(before.is_shared() ? Result<>{} : ensure_keys(folder, before.name, true));
  if (!changes.empty() && daemons_of(folder).back() != Daemon::agent) {
    return fail(Fault::conflict, "host {} runs no jobs, so --slots and --mem do not apply",
                before.name);
  }
  if (!changes.empty()) {
    DROVER_CHECK(change_host_settings(folder, changes, before.serves_others()));
    DROVER_CHECK(stop(folder, Daemon::agent));
  }
  return load_host_settings(folder);
}

void warn_if_edited(const ClusterFolder& folder, const os::Path& config, Daemon reader) {
  std::error_code missing;
  std::error_code not_running;
  const auto edited = std::filesystem::last_write_time(config, missing);
  if (edited > std::filesystem::last_write_time(folder.pid_file(reader), not_running) && !missing &&
      !not_running) {
    warn(fmt::format("{} has changed since the {} started; 'drover down && drover up' applies it",
                     config.string(), to_string(reader)));
  }
}

Result<> check_standby(const ClusterFolder& folder, os::SteadyTime since) {
  const auto problem =
      os::steady_now() < since + kBeforeGivingUp ? std::nullopt : standby_problem(folder);
  return problem ? fail(Fault::unreachable, "{}. It keeps trying", *problem) : Result<>{};
}

/// Waits until the server answers and, if this host runs jobs, lists it as connected. Returns the
/// host's node in that case.
Result<std::optional<NodeRecord>> await_host(const ClusterFolder& folder, DaemonStarter& starter,
                                             const HostSettings& host) {
  const bool runs_jobs = daemons_of(folder).back() == Daemon::agent;
  const Duration patience = has_server_key(folder) ? kLongestStart : kLongestConnect;
  Client client(folder, {.waits_for_door = true});
  std::optional<CallTag> asked;
  const os::SteadyTime began = os::steady_now();
  while (os::steady_now() < began + patience) {
    DROVER_TRY(const bool are_all_there, starter.start_missing());
    if (are_all_there) {
      if (!asked) {
        DROVER_TRY(asked, client.send(DescribeCluster{}));
      }
      DROVER_TRY(auto response, client.poll(*asked, os::steady_now() + kPollInterval));
      if (!response) {
        DROVER_CHECK(check_standby(folder, began));
        continue;
      }
      asked.reset();
      DROVER_TRY(const ClusterView view, Client::expect<ClusterView>(std::move(*response)));
      const auto own = std::ranges::find_if(view.nodes, [&](const NodeView& node) {
        return node.record.name == host.name && node.record.state != NodeState::down;
      });
      if ((!runs_jobs || own != view.nodes.end()) && starter.start_missing().value_or(false)) {
        return runs_jobs ? std::optional(own->record) : std::nullopt;
      }
      if (view.is_read_only) {
        return tl::unexpected(view.refusal.value());
      }
    }
    std::this_thread::sleep_for(kPollInterval);
  }
  return fail(Fault::unreachable,
              "the server has not heard from this host in {}; its daemons keep trying, and log to "
              "{}. If the server has a new key, run 'drover keys trust'",
              format_duration(patience), folder.path().string());
}

Result<> start_gate(const ClusterFolder& folder) {
  for (DaemonStarter starter(folder, {Daemon::gate});; std::this_thread::sleep_for(kPollInterval)) {
    DROVER_TRY(const bool is_there, starter.start_missing());
    if (is_there) {
      return {};
    }
  }
}

}  // namespace

std::vector<Daemon> daemons_of(const ClusterFolder& folder) {
  std::vector daemons = {Daemon::door};
  if (has_server_key(folder)) {
    daemons.insert(daemons.begin(), Daemon::server);
  }
  if (std::filesystem::exists(connection_keys_file(folder, Port::agent))) {
    daemons.push_back(Daemon::agent);
  }
  return daemons;
}

std::string last_logged_error(const ClusterFolder& folder, Daemon daemon, off_t from) {
  constexpr std::string_view kMarker = " error: ";
  const os::Path path = folder.log_file(daemon);
  const std::string said = os::open(path, O_RDONLY)
                               .and_then([&](const os::Fd& log) {
                                 // If the log is shorter than the offset, it has been rotated.
                                 const bool is_new = std::cmp_less(os::facts_of(log).size, from);
                                 ::lseek(log.get(), is_new ? 0 : from, SEEK_SET);
                                 return os::read_all(log.get(), "the log", mebibytes(1));
                               })
                               .value_or("");
  // Only the last line counts. An error further up is from an earlier run, or did not end this one.
  const std::string_view last = split(trim(said), '\n').back();
  const size_t at = last.find(kMarker);
  return at == std::string::npos ? "see " + path.string()
                                 : std::string(last.substr(at + kMarker.size()));
}

Result<> start_web(const ClusterFolder& folder) {
  DROVER_TRY(const auto settings, load_web_settings(folder));
  DaemonStarter starter(folder, {Daemon::web});
  for (const auto deadline = os::steady_now() + kLongestConnect; settings;) {
    DROVER_CHECK(starter.start_missing());
    if (const auto pid = os::PidFile::holder(folder.pid_file(Daemon::web));
        pid && os::read_file(folder.web_ready(), kibibytes(1)) == std::to_string(*pid)) {
      break;
    }
    if (os::steady_now() > deadline) {
      return fail(Fault::system, "the dashboard does not start; see {}",
                  folder.log_file(Daemon::web).string());
    }
    std::this_thread::sleep_for(kPollInterval);
  }
  return {};
}

std::optional<std::string> standby_problem(const ClusterFolder& folder) {
  const Result<std::string> problem = os::read_file(folder.standby_problem(), kibibytes(8));
  return problem && folder.is_replicated() && os::PidFile::holder(folder.pid_file(Daemon::server))
             ? std::optional(printable(*problem))
             : std::nullopt;
}

Result<bool> stop(const ClusterFolder& folder, Daemon daemon) {
  const auto pid = os::PidFile::holder(folder.pid_file(daemon));
  if (pid && !os::signal_and_await(*pid, SIGTERM, kLongestStop) &&
      !os::signal_and_await(*pid, SIGKILL, kLongestStop)) {
    return fail(Fault::system, "the {} (pid {}) will not stop", to_string(daemon), *pid);
  }
  std::filesystem::remove(folder.pid_file(daemon));
  return pid.has_value();
}

Result<ClusterUp> bring_up(const os::Path& path, const NodeSize& size) {
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::create(path));
  DROVER_TRY(const os::Fd lock, lock_up_and_down(folder));
  DROVER_TRY(HostSettings host, apply_node_size(folder, size));
  DaemonStarter starter(folder, daemons_of(folder));
  Result<std::optional<NodeRecord>> node = await_host(folder, starter, host);
  if (!node) {
    // After these two errors the daemons stay, since they recover by themselves once there is disk
    // space or a server.
    if (node.error().fault != Fault::disk_full && node.error().fault != Fault::unreachable) {
      starter.stop_what_was_started();
    }
    return tl::unexpected(std::move(node.error()));
  }
  // The cluster can run jobs without the gate and the web daemon, so a failure of either is only a
  // warning.
  if (const Result<> gate =
          has_server_key(folder) && host.is_shared() ? start_gate(folder) : Result<>{};
      !gate) {
    warn(gate.error().message);
  }
  if (const Result<> web = has_server_key(folder) ? start_web(folder) : Result<>{}; !web) {
    warn(web.error().message);
  }
  warn_if_edited(folder, folder.server_config(), Daemon::server);
  warn_if_edited(folder, folder.host_config(), Daemon::agent);
  return ClusterUp{folder, std::move(host), std::move(*node), starter.has_started_any()};
}

Result<ClusterDown> bring_down(const os::Path& path) {
  ClusterDown down;
  if (!std::filesystem::exists(path)) {
    return down;
  }
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::create(path));
  DROVER_TRY(const os::Fd lock, lock_up_and_down(folder));
  // The agent is stopped first, so that no job starts after the running ones have been counted.
  DROVER_TRY(down.was_running, stop(folder, Daemon::agent));
  const bool has_server = has_server_key(folder);
  if (os::PidFile::holder(folder.pid_file(has_server ? Daemon::server : Daemon::door))) {
    const std::string name = load_host_settings(folder).value_or(HostSettings{}).name;
    Client client(folder, {.patience = 1s});
    const auto response = client.send(DescribeCluster{}).and_then([&](CallTag tag) {
      return client.poll(tag, os::steady_now() + 2s);
    });
    if (const auto* view =
            response && *response ? std::get_if<ClusterView>(&**response) : nullptr) {
      const std::vector<ServerView>& servers = view->servers.servers;
      const bool is_last_server = has_server && view->servers.copies() == 1 &&
                                  (servers.empty() || servers.front().name == name);
      for (const NodeView& node : view->nodes) {
        down.jobs_still_running += is_last_server || node.record.name == name ? node.jobs : 0;
      }
    }
  }
  for (const Daemon daemon : {Daemon::web, Daemon::gate, Daemon::server, Daemon::door}) {
    DROVER_TRY(const bool was_running, stop(folder, daemon));
    down.was_running = down.was_running || was_running;
  }
  return down;
}

}  // namespace drover::frontend
