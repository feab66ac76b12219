#include "agent/node/windows/node.hpp"

#include <spdlog/spdlog.h>

#include "agent/node/agent_log.hpp"
#include "agent/node/link.hpp"
#include "agent/node/owner_monitor.hpp"
#include "os/windows/launch.hpp"
#include "os/windows/rights.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestSleep = 500ms;
constexpr Duration kDoorRestartDelay = 5s;

/// Keeps `drover-courier door` running, through which users reach output that is still on this
/// node.
class DoorProcess {
 public:
  DoorProcess(os::Handle job, const ClusterFolder& folder)
      : job_(std::move(job)), launch_(os::Launch::of_sibling("drover-courier", {"door"})) {
    launch_.job = job_.get();
    launch_.variables = os::Variables::of_system();
    launch_.variables->set("DROVER_DIR", folder.path());
  }

  void restart_if_ended() {
    if ((!door_ || os::has_ended(door_)) && os::steady_now() >= due_) {
      due_ = os::steady_now() + kDoorRestartDelay;
      if (Result<os::Handle> started = os::start(launch_)) {
        door_ = std::move(*started);
      } else {
        spdlog::warn("{}", started.error().message);
      }
    }
  }

 private:
  os::Handle job_;
  os::Launch launch_;
  os::Handle door_;
  os::SteadyTime due_ = os::steady_now();
};

Result<> serve(AgentLink& link, Supervisors& supervisors, NodeDiskMonitor& disks,
               OwnerMonitor& owner, DoorProcess door, ServerLog log,
               const std::atomic<bool>& stop) {
  Agent& agent = link.agent();
  while (!stop) {
    door.restart_if_ended();
    const os::SteadyTime next_owner_check = owner.advance(agent, supervisors);
    DROVER_CHECK(link.receive());
    supervisors.report_to(agent);
    disks.advance();
    agent.on_health(disks.health_problem());
    const Uptime now = os::since_boot();
    const Duration sleep_time = std::min(agent.advance(now) - now,
                                         supervisors.is_busy() ? kSlotPollInterval : kLongestSleep);
    link.wait({}, std::min({next_owner_check, log.advance(agent), os::steady_now() + sleep_time}));
  }
  return {};
}

}  // namespace

Result<WindowsNode> WindowsNode::open(const ClusterFolder& folder, const HostSettings& host,
                                      const os::Path& spool, const std::string& account_prefix) {
  if (!os::is_wine() && os::user_of(os::own_token().get()) != os::kSystemSid) {
    return fail(Fault::forbidden,
                "only a service can start jobs under other accounts; use 'drover-agent install'");
  }
  DROVER_CHECK(os::make_private_folder(spool));
  DROVER_CHECK(os::make_private_folder(folder.kept()));
  DROVER_CHECK(os::make_guarded_folder(host.rules.scratch, os::kListingRights));
  DROVER_TRY(NodeIdentity identity, NodeIdentity::load(spool));
  DROVER_TRY(Hardware machine, discover_hardware());
  NodeInventory inventory = NodeInventory::of(host, std::move(machine),
                                              {.has_memory_limit = true, .has_job_objects = true});
  const NodeContext context = inventory.make_context(host, folder);
  WindowsNode node{inventory.hello(host, identity), nullptr, NodeDiskMonitor(context)};
  node.identity.health_problem = node.disks.health_problem();
  node.supervisors = std::make_unique<Supervisors>(spool, account_prefix, std::move(identity),
                                                   context, std::move(inventory.devices));
  node.identity.hosted_attempts = node.supervisors->adopt();
  return node;
}

Result<> run_agent(const os::Path& folder_path, const std::atomic<bool>& stop) {
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(folder_path));
  DROVER_TRY(const os::PidFile lock, os::PidFile::acquire(folder.pid_file(Daemon::agent)));
  DROVER_TRY(const HostSettings host, load_host_settings(folder));
  DROVER_TRY(const ConnectionKeys connection_keys, load_connection_keys(folder, Port::agent));
  DROVER_TRY(WindowsNode node, WindowsNode::open(folder, host, folder.spool(), kSlotAccountPrefix));
  DROVER_TRY(os::Handle door_job, os::make_job());
  spdlog::info("node {} starts with {}, and {} attempts in its spool", host.name,
               to_string(node.identity.capacity), node.identity.hosted_attempts.size());
  zmq::context_t zmq_context;
  const KnownServers servers(folder, host, Port::agent);
  AgentLink link(zmq_context, servers, connection_keys, std::move(node.identity),
                 *node.supervisors);
  OwnerMonitor owner(host.desktop);
  const Result<> served =
      serve(link, *node.supervisors, node.disks, owner, DoorProcess(std::move(door_job), folder),
            ServerLog(servers.description()), stop);
  owner.end(link, *node.supervisors);
  return served;
}

}  // namespace drover
