// The commands that show and change a cluster's leader and standbys.

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "cli/host_commands.hpp"
#include "client/connection/posix/daemons.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/text/table.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"

namespace drover::frontend {
namespace {

Result<ServersView> ask_for_servers(Client& client) {
  DROVER_TRY(ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  if (cluster.servers.servers.empty()) {
    return fail(Fault::wrong_state,
                "this cluster has one server, and no etcd; see 'drover server etcd --help'");
  }
  return std::move(cluster.servers);
}

Result<ServerView> find_server(const ServersView& view, const std::string& name) {
  const auto found = std::ranges::find(view.servers, name, &ServerView::name);
  if (found == view.servers.end()) {
    return fail(Fault::unknown_name, "there is no server {}; 'drover server list' lists them",
                quote(name));
  }
  return *found;
}

std::string lag_of(const ServerView& server) {
  if (server.percent_copied) {
    return fmt::format("{}% copied", *server.percent_copied);
  }
  if (!server.commits_behind) {
    return "-";
  }
  return counted(*server.commits_behind, "commit") +
         (server.lag > Duration(0) ? ", " + format_duration(*server.lag) : "");
}

Colour colour_of_server(ServerState state) {
  if (state == ServerState::away) {
    return Colour::red;
  }
  return state == ServerState::leader || state == ServerState::in_step ? Colour::green
                                                                       : Colour::yellow;
}

void draw_progress(const ServerView& server) {
  constexpr uint32_t kWidth = 40;
  const uint32_t percent = server.percent_copied.value_or(100);
  fmt::print(stderr, "\rCopying the store [{:{}}] {:3}%", std::string(percent * kWidth / 100, '#'),
             kWidth, percent);
}

}  // namespace

Result<Exit> list_servers(Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const ServersView view, ask_for_servers(client));
  json::List list;
  Table table({{"SERVER"}, {"ADDRESS"}, {"STATE"}, {"LAG"}});
  for (const ServerView& server : view.servers) {
    format == Format::json
        ? list.add(json::server(server))
        : table.add({{server.name},
                     {server.address},
                     {std::string(to_string(server.state)), colour_of_server(server.state)},
                     {lag_of(server)}});
  }
  format == Format::json ? list.close() : table.print();
  if (view.copies() < view.least_copies) {
    warn(fmt::format("changes wait until {} servers are in step, because of min_copies",
                     view.least_copies));
  } else if (view.copies() == 1) {
    warn("only the leader has every job, and no server can take over from it");
  }
  if (view.etcd_problem) {
    warn(*view.etcd_problem);
  }
  return Exit::success;
}

Result<Exit> switch_leader(const std::optional<std::string>& successor, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const ServersView before, ask_for_servers(client));
  const auto ready = std::ranges::find(before.servers, ServerState::in_step, &ServerView::state);
  if (!successor && ready == before.servers.end()) {
    return fail(Fault::wrong_state, "no standby is in step; see 'drover server list'");
  }
  DROVER_TRY(const ServerView chosen, find_server(before, successor ? *successor : ready->name));
  DROVER_CHECK(client.call<Done>(SwitchLeader{chosen.name}));
  DROVER_TRY(const ServersView after, ask_for_servers(client));
  const ServerView& leader = after.servers.front();
  if (leader.name != chosen.name) {
    return fail(Fault::system, "{0} has not taken over, and {1} leads; see server.log on {0}",
                chosen.name, leader.name);
  }
  print((format == Format::json ? json::server(leader) : leader.name + " is the leader.") + "\n");
  return Exit::success;
}

Result<Exit> remove_server(const std::string& name, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const ServersView view, ask_for_servers(client));
  DROVER_CHECK(find_server(view, name));
  DROVER_CHECK(client.call<KeyList>(ManageKeys{.revoke = name}));
  print(
      format == Format::json
          ? json::texts({{"removed", name}}) + "\n"
          : fmt::format(
                "Removed {}. Its folder still holds the jobs and the server's key, so erase it.\n",
                name));
  return Exit::success;
}

Result<> await_standby(const ClusterFolder& folder, const std::string& name, Format format) {
  using namespace std::chrono_literals;
  constexpr Duration kLongestStandstill = 60s;
  const bool draws = ::isatty(STDERR_FILENO) != 0;
  DROVER_TRY(Client client, connect());
  ServerView last;
  for (os::SteadyTime moved = os::steady_now(); last.state < ServerState::in_step;) {
    std::this_thread::sleep_for(100ms);
    DROVER_TRY(const ServersView view, ask_for_servers(client));
    DROVER_TRY(ServerView now, find_server(view, name));
    if (now.percent_copied > last.percent_copied || now.state == ServerState::behind) {
      moved = os::steady_now();
    }
    last = std::move(now);
    if (const auto problem =
            last.state == ServerState::away ? standby_problem(folder) : std::nullopt) {
      return fail(Fault::unreachable, "{}. It has joined, and keeps trying", *problem);
    }
    if (draws && last.state != ServerState::away) {
      draw_progress(last);
    }
    if (os::steady_now() > moved + kLongestStandstill) {
      return fail(Fault::unreachable,
                  "this standby has joined, but is still {}. It keeps trying; see {}",
                  to_string(last.state), folder.log_file(Daemon::server).native());
    }
  }
  fmt::print(stderr, "{}", draws ? "\n" : "");
  print(format == Format::text ? name + " is a standby, and is in step.\n" : "");
  return {};
}

}  // namespace drover::frontend
