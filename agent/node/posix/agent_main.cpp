#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "agent/node/agent_log.hpp"
#include "agent/node/hardware.hpp"
#include "agent/node/inventory.hpp"
#include "agent/node/link.hpp"
#include "agent/node/owner_monitor.hpp"
#include "agent/node/posix/health_check.hpp"
#include "agent/node/posix/supervisors.hpp"
#include "agent/slot/disk_space.hpp"
#include "agent/slot/posix/cgroup.hpp"
#include "agent/slot/posix/resource_limits.hpp"
#include "agent/slot/posix/site_script.hpp"
#include "os/process.hpp"
#include "transport/daemon/daemon.hpp"

namespace drover {
namespace {

/// A cgroup that host.toml names must work. With "auto", the agent does without one if it has to.
Result<std::optional<CgroupHome>> find_cgroups(const HostSettings& host) {
  if (host.cgroup == "off" || (host.cgroup == "auto" && ::geteuid() != 0)) {
    return std::nullopt;
  }
  Result<CgroupHome> home = CgroupHome::prepare(host.cgroup, host.name);
  if (!home && host.cgroup == "auto") {
    spdlog::warn("{}; jobs get a subreaper and sampled memory instead", home.error().message);
    return std::nullopt;
  }
  return home;
}

/// A desktop that cannot see its owner's input would never suspend its jobs, so that is an error.
Result<> check_inputs(const DesktopRules& rules) {
  bool has_any = false;
  for (const std::string& pattern : rules.inputs) {
    for (const std::string& path : os::paths_matching(pattern)) {
      has_any = true;
      if (path.starts_with("/dev/input/") && ::access(path.c_str(), R_OK) != 0) {
        return os::failure("watch for the owner at", path);
      }
    }
  }
  return has_any ? Result<>{}
                 : fail(Fault::invalid,
                        "no file fits the inputs in host.toml, so the owner would never be "
                        "noticed; correct them");
}

Result<> check_paths(const HostSettings& host) {
  DROVER_CHECK(host.desktop ? check_inputs(*host.desktop) : Result<>{});
  const JobRules& rules = host.rules;
  for (const std::optional<std::string>& script :
       {rules.prologue, rules.epilogue, rules.checkpoint, rules.restart, host.health_check}) {
    DROVER_CHECK(script ? check_is_trusted(*script) : Result<>{});
  }
  if (::access((rules.scratch + "/").c_str(), W_OK) != 0) {
    return os::failure("make jobs' folders in the tmpdir", rules.scratch);
  }
  return {};
}

Result<NodeContext> prepare_context(const ClusterFolder& folder, const HostSettings& host,
                                    const NodeInventory& node) {
  DROVER_CHECK(os::make_private_folder(folder.kept()));
  DROVER_CHECK(os::set_mode(folder.kept(), S_IRWXU | (host.is_shared() ? S_IXGRP | S_IXOTH : 0)));
  const os::Account own = os::own_account();
  NodeContext context = node.make_context(host, folder);
  context.home = own.home;
  context.shell = own.shell;
  context.open_files = os::raise_open_file_limit();
  DROVER_CHECK(raise_hard_limits(host.rules.limits));
  return context;
}

void reap_children(const os::Fd& ended, HealthCheck& health) {
  os::next_signal(ended);
  while (const auto child = os::reap_any()) {
    health.on_child_ended(child->first, child->second);
  }
}

Result<> serve(AgentLink& link, Supervisors& supervisors, HealthCheck& health,
               NodeDiskMonitor& disks, OwnerMonitor& owner, ServerLog log, int stop,
               const os::Fd& children) {
  Agent& agent = link.agent();
  std::array items = {readable(stop), readable(children.get()), readable(supervisors.descriptor())};
  while (!is_ready(items[0])) {
    if (is_ready(items[1])) {
      reap_children(children, health);
    }
    const os::SteadyTime next_owner_check = owner.advance(agent, supervisors);
    DROVER_CHECK(link.receive());
    supervisors.report_to(agent);
    const os::SteadyTime next_check = std::min(health.advance(), disks.advance());
    agent.on_health(health.health_problem() ? health.health_problem() : disks.health_problem());
    const Uptime now = os::since_boot();
    link.wait(items, std::min({next_check, next_owner_check, log.advance(agent),
                               os::steady_now() + (agent.advance(now) - now)}));
  }
  return {};
}

Result<> run_agent(const ClusterFolder& folder, int stop) {
  const os::Fd children = os::signal_descriptor({SIGCHLD});
  DROVER_TRY(const HostSettings host, load_host_settings(folder));
  DROVER_CHECK(check_paths(host));
  DROVER_TRY(const ConnectionKeys connection_keys, load_connection_keys(folder, Port::agent));
  DROVER_TRY(Spool spool, Spool::open(folder.spool(), host.is_shared()));
  DROVER_TRY(NodeIdentity saved, NodeIdentity::load(folder.spool()));
  DROVER_TRY(Hardware machine, discover_hardware());
  DROVER_TRY(const auto cgroups, find_cgroups(host));
  NodeInventory node = NodeInventory::of(host, std::move(machine),
                                         {.has_cgroups = cgroups.has_value(),
                                          .has_memory_limit = cgroups && cgroups->has_memory,
                                          .has_cpuset = cgroups && cgroups->has_cpuset,
                                          .binds_cores = true});
  DROVER_TRY(NodeContext context, prepare_context(folder, host, node));
  HealthCheck health(host);
  AgentHello identity = node.hello(host, saved);
  NodeDiskMonitor disks(context);
  identity.health_problem =
      health.health_problem() ? health.health_problem() : disks.health_problem();
  Supervisors supervisors(std::move(spool), std::move(saved), std::move(context),
                          std::move(node.devices),
                          cgroups ? std::optional(cgroups->path) : std::nullopt);
  DROVER_TRY(identity.hosted_attempts, supervisors.adopt());
  spdlog::info("node {} starts with {}, and {} attempts in its spool", identity.node,
               to_string(node.capacity), identity.hosted_attempts.size());
  zmq::context_t zmq_context;
  const KnownServers servers(folder, host, Port::agent);
  AgentLink link(zmq_context, servers, connection_keys, std::move(identity), supervisors);
  OwnerMonitor owner(host.desktop);
  const Result<> served = serve(link, supervisors, health, disks, owner,
                                ServerLog(servers.description()), stop, children);
  owner.end(link, supervisors);
  return served;
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  return drover::run_daemon(drover::Daemon::agent, argc, argv, drover::run_agent);
}
