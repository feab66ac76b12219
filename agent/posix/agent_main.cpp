#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "agent/hardware.hpp"
#include "agent/link.hpp"
#include "agent/posix/cgroup.hpp"
#include "agent/posix/health_check.hpp"
#include "agent/posix/site_script.hpp"
#include "agent/posix/supervisors.hpp"
#include "core/text.hpp"
#include "os/process.hpp"
#include "transport/crypto.hpp"
#include "transport/daemon.hpp"

namespace drover {
namespace {

/// A cgroup that the settings name must work. One that is merely hoped for need not.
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

Result<> check_paths(const HostSettings& host) {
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

/// What the node offers: the machine, as far as the settings do not say otherwise.
struct Offering {
  Resources capacity;
  NodeFacts facts;
  DevicePool devices;
};

Offering offer(const HostSettings& host, Hardware machine,
               const std::optional<CgroupHome>& cgroups) {
  const auto cores = host.slots.value_or(static_cast<uint32_t>(machine.cpus.size()));
  const bool binds = host.binds_cores && machine.is_this_machine && cores <= machine.cpus.size();
  Resources capacity{cores, host.memory.value_or(machine.memory), host.resources};
  std::vector<std::string> gpus = host.gpus.value_or(machine.gpu_types);
  for (std::string& type : gpus) {
    type = lowercase(type);
    capacity.add(std::string(kGpuTypePrefix) + type, 1);
  }
  if (!binds) {
    machine.cpus.clear();
  } else if (!host.is_shared()) {
    // Or the personal clusters on one machine would all start on the same processor.
    const auto shift = static_cast<ptrdiff_t>(random_bits() % machine.cpus.size());
    std::ranges::rotate(machine.cpus, machine.cpus.begin() + shift);
  }
  const Enforcement enforcement{.has_cgroups = cgroups.has_value(),
                                .has_memory_limit = cgroups && cgroups->has_memory,
                                .has_cpuset = binds && cgroups && cgroups->has_cpuset,
                                .binds_cores = binds};
  return {std::move(capacity),
          {machine.sockets, machine.system, machine.architecture, host.properties, enforcement,
           DROVER_VERSION},
          {std::move(machine.cpus), std::move(gpus)}};
}

Result<Surroundings> survey(const ClusterFolder& folder, const HostSettings& host,
                            const Offering& node) {
  DROVER_CHECK(os::make_private_folder(folder.kept()));
  DROVER_CHECK(os::set_mode(folder.kept(), S_IRWXU | (host.is_shared() ? S_IXGRP | S_IXOTH : 0)));
  const os::Account own = os::own_account();
  return Surroundings{.node = host.name,
                      .server_address = host.server ? host.server->host : "",
                      .folder = folder.path(),
                      .kept = folder.kept(),
                      .home = own.home,
                      .shell = own.shell,
                      .open_files = os::raise_open_file_limit(),
                      .has_gpus = node.capacity.others.of(kGpus) > 0,
                      .enforcement = node.facts.enforcement,
                      .rules = host.rules};
}

void reap_children(const os::Fd& ended, HealthCheck& health) {
  os::next_signal(ended);
  while (const auto child = os::reap_any()) {
    health.on_child_ended(child->first, child->second);
  }
}

Result<> serve(AgentLink& link, Supervisors& supervisors, HealthCheck& health, int stop,
               const os::Fd& children) {
  Agent& agent = link.agent();
  const auto [orders, changes] = link.poll_items();
  std::array items = {readable(stop), readable(children.get()), readable(supervisors.descriptor()),
                      orders, changes};
  while (!is_ready(items[0])) {
    if (is_ready(items[1])) {
      reap_children(children, health);
    }
    DROVER_CHECK(link.receive());
    for (const FromSupervisor& news : supervisors.collect()) {
      std::visit(Overloaded{[&](const AttemptResult& result) { agent.on_result(result); },
                            [&](const AttemptReady& ready) { agent.on_ready(ready.attempt); }},
                 news);
    }
    const os::SteadyTime next_check = health.advance();
    agent.on_health(health.ailment());
    const Stamp now = os::since_boot();
    wait_for(items, std::min(next_check, os::steady_now() + (agent.beat(now) - now)));
  }
  return {};
}

Result<> run_agent(const ClusterFolder& folder, int stop) {
  const os::Fd children = os::signal_descriptor({SIGCHLD});
  DROVER_TRY(const HostSettings host, load_host_settings(folder));
  DROVER_CHECK(check_paths(host));
  DROVER_TRY(const Passport passport, load_passport(folder, Port::agent));
  DROVER_TRY(Spool spool, Spool::open(folder.spool(), host.is_shared()));
  DROVER_TRY(Hardware machine, discover_hardware());
  DROVER_TRY(const auto cgroups, find_cgroups(host));
  Offering node = offer(host, std::move(machine), cgroups);
  DROVER_TRY(Surroundings site, survey(folder, host, node));
  HealthCheck health(host);
  AgentHello identity{.node = host.name,
                      .incarnation = spool.identity().incarnation,
                      .capacity = node.capacity,
                      .cluster = spool.identity().cluster,
                      .epoch = spool.identity().epoch,
                      .facts = node.facts,
                      .ailment = health.ailment()};
  Supervisors supervisors(std::move(spool), std::move(site), std::move(node.devices),
                          cgroups ? std::optional(cgroups->path) : std::nullopt);
  DROVER_TRY(identity.tenants, supervisors.adopt());
  spdlog::info("node {} starts with {}, and {} attempts in its spool", identity.node,
               to_string(node.capacity), identity.tenants.size());
  zmq::context_t context;
  AgentLink link(context, host.server_endpoint(folder, Port::agent), passport, std::move(identity),
                 supervisors);
  return serve(link, supervisors, health, stop, children);
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  return drover::run_daemon(drover::Daemon::agent, argc, argv, drover::run_agent);
}
