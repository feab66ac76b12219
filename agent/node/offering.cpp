#include "agent/node/offering.hpp"

#include <algorithm>

#include "transport/crypto.hpp"

namespace drover {

Offering Offering::of(const HostSettings& host, Hardware machine, Enforcement means) {
  const auto cores = host.slots.value_or(static_cast<uint32_t>(machine.cpus.size()));
  Resources capacity{cores, host.memory.value_or(machine.memory), host.resources};
  std::vector<Gpu> gpus = host.gpus ? listed_gpus(*host.gpus, machine.gpus) : machine.gpus;
  std::vector<std::string> types;
  for (const Gpu& gpu : gpus) {
    types.push_back(gpu.type);
    capacity.add(std::string(kGpuTypePrefix) + gpu.type, 1);
  }
  means.binds_cores = means.binds_cores && host.binds_cores && machine.is_this_machine &&
                      cores <= machine.cpus.size();
  means.has_cpuset = means.has_cpuset && means.binds_cores;
  if (!means.binds_cores) {
    machine.cpus.clear();
  } else if (!host.is_shared()) {
    // Or the personal clusters on one machine would all start on the same processor.
    const auto shift = static_cast<ptrdiff_t>(random_bits() % machine.cpus.size());
    std::ranges::rotate(machine.cpus, machine.cpus.begin() + shift);
  }
  return {std::move(capacity),
          {.sockets = machine.sockets,
           .system = machine.system,
           .architecture = machine.architecture,
           .properties = host.properties,
           .enforcement = means,
           .release = DROVER_VERSION,
           .is_desktop = host.desktop.has_value()},
          {machine.cpus, std::move(types), cores},
          std::move(gpus)};
}

AgentHello Offering::hello(const HostSettings& host, const NodeIdentity& identity) const {
  return {.node = host.name,
          .incarnation = identity.incarnation,
          .capacity = capacity,
          .cluster = identity.cluster,
          .epoch = identity.epoch,
          .facts = facts};
}

Surroundings Offering::surroundings(const HostSettings& host, const ClusterFolder& folder) const {
  return {.node = host.name,
          .server_address = host.server ? host.server->host : "",
          .folder = folder.path(),
          .kept = folder.kept(),
          .has_gpus = !gpus.empty(),
          .enforcement = facts.enforcement,
          .rules = host.rules,
          .is_desktop = facts.is_desktop,
          .gpus = gpus,
          .takes_samples = true};
}

}  // namespace drover
