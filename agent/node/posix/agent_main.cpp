#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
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
#include "core/base/text.hpp"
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
  for (const std::optional<std::string>& script : {rules.prologue, rules.epilogue, rules.checkpoint,
                                                   rules.restart, host.health_check, host.reboot}) {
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

Result<std::vector<DeviceNumber>> numbers_of(std::string_view paths) {
  std::vector<DeviceNumber> numbers;
  for (const std::string_view path : words_of(paths)) {
    struct stat facts{};
    if (::stat(std::string(path).c_str(), &facts) != 0 || !S_ISCHR(facts.st_mode)) {
      return fail(Fault::invalid, "{} in gpu_devices is no character device; correct host.toml",
                  quote(path));
    }
    numbers.push_back({major(facts.st_rdev), minor(facts.st_rdev)});
  }
  return numbers;
}

/// GPUs are fenced if the kernel can do it, and the devices of all of them are known.
Result<> prepare_fences(NodeInventory& node, const HostSettings& host,
                        const std::optional<CgroupHome>& cgroups) {
  if (host.gpu_devices && host.gpu_devices->size() != node.gpus.size()) {
    return fail(Fault::invalid,
                "the node has {}, so gpu_devices in host.toml needs as many entries",
                counted(node.gpus.size(), "GPU"));
  }
  for (size_t gpu = 0; host.gpu_devices && gpu < node.gpus.size(); ++gpu) {
    DROVER_TRY(node.gpus[gpu].devices, numbers_of((*host.gpu_devices)[gpu]));
  }
  if (!cgroups || node.gpus.empty() ||
      std::ranges::any_of(node.gpus, [](const Gpu& gpu) { return gpu.devices.empty(); })) {
    return {};
  }
  Cgroup::at(cgroups->path / "trial")->clear();
  const Result<> tried =
      Cgroup::create(cgroups->path / "trial", {}, {}).and_then([](const Cgroup::Owned& trial) {
        return trial->deny({});
      });
  if (!tried) {
    spdlog::warn("{}; jobs can open each other's GPUs", tried.error().message);
  }
  node.facts.enforcement.fences_gpus = tried.has_value();
  return {};
}

/// The events that end a run of the agent.
struct Signals {
  int stop = -1;
  const os::Fd* children = nullptr;
  const os::Fd* reload = nullptr;
};

/// Returns the new settings, or leaves word for `drover reload --host` of what is wrong with them.
std::optional<HostSettings> reread(const ClusterFolder& folder, const HostSettings& running) {
  Result<HostSettings> host = load_host_settings(folder);
  Result<> checked = host.and_then(check_paths);
  if (checked && (host->name != running.name || host->server != running.server ||
                  host->cgroup != running.cgroup ||
                  host->desktop.has_value() != running.desktop.has_value())) {
    checked =
        fail(Fault::invalid,
             "name, server, port, desktop and cgroup change only with 'drover down && drover up'");
  }
  if (checked) {
    checked = discover_hardware().and_then([&](Hardware machine) {
      NodeInventory node = NodeInventory::of(*host, std::move(machine), {});
      return prepare_fences(node, *host, std::nullopt);
    });
  }
  if (!checked) {
    spdlog::error("{}; the settings stay as they were", checked.error().message);
    std::ignore = os::replace_file(folder.reload_problem(), checked.error().message);
    return std::nullopt;
  }
  return std::move(*host);
}

/// Returns new settings if it has been told to reload them, and nothing if it is to stop.
Result<std::optional<HostSettings>> serve(const ClusterFolder& folder, const HostSettings& host,
                                          AgentLink& link, Supervisors& supervisors,
                                          HealthCheck& health, NodeDiskMonitor& disks,
                                          OwnerMonitor& owner, ServerLog log,
                                          const Signals& signals) {
  using namespace std::chrono_literals;
  constexpr Duration kPilotsPatience = 5min;
  Agent& agent = link.agent();
  std::array items = {readable(signals.stop), readable(signals.children->get()),
                      readable(supervisors.descriptor()), readable(signals.reload->get())};
  os::SteadyTime last_needed = os::steady_now();
  os::SteadyTime next_look{};
  while (!is_ready(items[0])) {
    if (is_ready(items[1])) {
      reap_children(*signals.children, health);
    }
    if (auto fresh = is_ready(items[3]) && os::next_signal(*signals.reload) ? reread(folder, host)
                                                                            : std::nullopt) {
      return fresh;
    }
    const os::SteadyTime next_owner_check = owner.advance(agent, supervisors);
    DROVER_CHECK(link.receive());
    supervisors.report_to(agent);
    if (agent.take_reboot_order()) {
      spdlog::info("rebooting, as the server has ordered");
      health.reboot();
    }
    if (os::steady_now() >= next_look) {
      next_look = os::steady_now() + 200ms;
      agent.on_settings_stale(folder.has_stale_host_config());
    }
    // A pilot whose server is gone would only use up its owner's allocation.
    last_needed = agent.is_welcome() || supervisors.is_busy() ? os::steady_now() : last_needed;
    if (host.leaves_at && os::steady_now() > last_needed + kPilotsPatience) {
      break;
    }
    const os::SteadyTime next_check = std::min(health.advance(), disks.advance());
    agent.on_health(health.health_problem() ? health.health_problem() : disks.health_problem());
    const Uptime now = os::since_boot();
    link.wait(items, std::min({next_check, next_owner_check, log.advance(agent),
                               os::steady_now() + (agent.advance(now) - now)}));
  }
  return std::nullopt;
}

/// One run under one version of host.toml. The next run takes over the jobs, as a new agent would.
Result<std::optional<HostSettings>> run_under(const ClusterFolder& folder, const HostSettings& host,
                                              const Signals& signals) {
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
  DROVER_CHECK(prepare_fences(node, host, cgroups));
  DROVER_TRY(NodeContext context, prepare_context(folder, host, node));
  AgentHello identity = node.hello(host, saved);
  Supervisors supervisors(std::move(spool), std::move(saved), std::move(context),
                          std::move(node.devices),
                          cgroups ? std::optional(cgroups->path) : std::nullopt);
  HealthCheck health(host, supervisors.context().rules.node);
  NodeDiskMonitor disks(supervisors.context());
  identity.health_problem =
      health.health_problem() ? health.health_problem() : disks.health_problem();
  DROVER_TRY(identity.hosted_attempts, supervisors.adopt());
  spdlog::info("node {} starts with {}, and {} attempts in its spool", identity.node,
               to_string(node.capacity), identity.hosted_attempts.size());
  zmq::context_t zmq_context;
  const KnownServers servers(folder, host, Port::agent);
  AgentLink link(zmq_context, servers, connection_keys, std::move(identity), supervisors);
  OwnerMonitor owner(host.desktop);
  folder.note_config_in_force(Daemon::agent);
  auto served = serve(folder, host, link, supervisors, health, disks, owner,
                      ServerLog(servers.description()), signals);
  owner.end(link, supervisors);
  return served;
}

Result<> run_agent(const ClusterFolder& folder, int stop, const os::Fd& reload) {
  const os::Fd children = os::signal_descriptor({SIGCHLD});
  DROVER_TRY(std::optional<HostSettings> host, load_host_settings(folder));
  DROVER_CHECK(check_paths(*host));
  while (host) {
    DROVER_TRY(host, run_under(folder, HostSettings(*host), {stop, &children, &reload}));
  }
  return {};
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  using namespace drover;
  const os::Fd reload = os::signal_descriptor({SIGUSR1});
  return run_daemon(Daemon::agent, argc, argv, [&](const ClusterFolder& folder, int stop) {
    return run_agent(folder, stop, reload);
  });
}
