#include "agent/node/inventory.hpp"

#include <algorithm>
#include <filesystem>

#include "core/base/text.hpp"
#include "os/host.hpp"
#include "transport/crypto.hpp"

namespace drover {

namespace {

/// A pilot has only the GPUs that the other scheduler has given it.
void number_as_given(std::vector<Gpu>& gpus) {
  const std::string given = os::variable("CUDA_VISIBLE_DEVICES").value_or("");
  const std::vector<std::string_view> numbers = split(given, ',');
  for (size_t place = 0; place < std::min(gpus.size(), numbers.size()); ++place) {
    gpus[place].index = parse_integer<uint32_t>(numbers[place]).value_or(gpus[place].index);
  }
}

}  // namespace

NodeInventory NodeInventory::of(const HostSettings& host, Hardware machine,
                                Enforcement enforcement) {
  const auto cores = host.slots.value_or(static_cast<uint32_t>(machine.cpus.size()));
  Resources capacity{cores, host.memory.value_or(machine.memory), host.resources};
  std::vector<Gpu> gpus = host.gpus ? listed_gpus(*host.gpus, machine.gpus) : machine.gpus;
  if (host.leaves_at) {
    number_as_given(gpus);
  }
  std::vector<std::string> types;
  for (const Gpu& gpu : gpus) {
    types.push_back(gpu.type);
    capacity.add(std::string(kGpuTypePrefix) + gpu.type, 1);
  }
  enforcement.binds_cores = enforcement.binds_cores && host.binds_cores &&
                            machine.is_this_machine && cores <= machine.cpus.size();
  enforcement.has_cpuset = enforcement.has_cpuset && enforcement.binds_cores;
  if (!enforcement.binds_cores) {
    machine.cpus.clear();
  } else if (!host.is_shared()) {
    // Without a random start, all personal clusters on a machine would fill the same processor
    // first.
    const auto shift = static_cast<ptrdiff_t>(random_bits() % machine.cpus.size());
    std::ranges::rotate(machine.cpus, machine.cpus.begin() + shift);
  }
  std::error_code error;
  const std::filesystem::space_info disk =
      std::filesystem::space(os::Path(host.rules.scratch), error);
  return {std::move(capacity),
          {.sockets = machine.sockets,
           .system = machine.system,
           .architecture = machine.architecture,
           .properties = host.properties,
           .enforcement = enforcement,
           .release = DROVER_VERSION,
           .is_desktop = host.desktop.has_value(),

           .disk = {error ? 0 : disk.capacity},
           .distribution = machine.distribution,
           .distribution_version = machine.distribution_version,
           .can_reboot = host.reboot.has_value(),
           .leaves_at = host.leaves_at},
          {machine.cpus, std::move(types), cores},
          std::move(gpus)};
}

AgentHello NodeInventory::hello(const HostSettings& host, const NodeIdentity& identity) const {
  return {.node = host.name,
          .incarnation = identity.incarnation,
          .capacity = capacity,
          .cluster = identity.cluster,
          .epoch = identity.epoch,
          .facts = facts};
}

NodeContext NodeInventory::make_context(const HostSettings& host,
                                        const ClusterFolder& folder) const {
  return {.node = host.name,
          .server_address = host.server ? host.server->host : "",
          .folder = folder.path(),
          .kept = folder.kept(),
          .has_gpus = !gpus.empty(),
          .enforcement = facts.enforcement,
          .rules = host.rules,
          .is_desktop = facts.is_desktop,
          .gpus = gpus,
          .takes_samples = true,
          .takes_steps = true};
}

}  // namespace drover
