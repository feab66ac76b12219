#include <spdlog/spdlog.h>

#include <csignal>

#include "agent/link.hpp"
#include "agent/posix/supervisors.hpp"
#include "transport/daemon.hpp"
#include "transport/node_settings.hpp"

namespace drover {
namespace {

Result<> run_agent(const ClusterFolder& folder, int stop) {
  std::signal(SIGCHLD, SIG_IGN);  // A supervisor's end shows on its connection.
  DROVER_TRY(const NodeSettings settings, load_node_settings(folder));
  DROVER_TRY(const Credentials credentials, load_credentials(folder, Role::agent));
  DROVER_TRY(Spool spool, Spool::open(folder.spool()));
  AgentHello identity{.node = settings.name,
                      .incarnation = spool.identity().incarnation,
                      .capacity = settings.capacity(),
                      .cluster = spool.identity().cluster,
                      .epoch = spool.identity().epoch};
  Supervisors supervisors(std::move(spool), settings.name);
  DROVER_TRY(identity.attempts, supervisors.adopt());
  spdlog::info("node {} starts with {} attempts in its spool", identity.node,
               identity.attempts.size());

  zmq::context_t context;
  AgentLink link(context, folder, credentials, std::move(identity), supervisors);
  const auto [orders, changes] = link.poll_items();
  std::array items = {readable(stop), readable(supervisors.descriptor()), orders, changes};
  os::SteadyTime next_heartbeat = os::steady_now() + kHeartbeatInterval;
  while (!is_ready(items[0])) {
    DROVER_CHECK(link.receive());
    for (const AttemptResult& result : supervisors.collect()) {
      link.agent().on_result(result);
    }
    if (os::steady_now() >= next_heartbeat) {
      link.agent().on_heartbeat_due();
      next_heartbeat = os::steady_now() + kHeartbeatInterval;
    }
    wait_for(items, next_heartbeat);
  }
  return {};
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  return drover::run_daemon(drover::Daemon::agent, argc, argv, drover::run_agent);
}
