#include "agent/slot/devices.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "core/model/common/gpu_shares.hpp"

namespace drover {
namespace {

/// Takes up to `count` items from as few sockets as possible.
template <class Item>
std::vector<Item> take_near(std::map<uint32_t, std::vector<Item>> by_socket, size_t count) {
  std::vector<Item> chosen;
  while (chosen.size() < count && !by_socket.empty()) {
    // Prefer the socket with the least free that can supply all the rest. If none can, take the one
    // with the most free.
    const size_t missing = count - chosen.size();
    const auto best = std::ranges::min_element(by_socket, {}, [&](const auto& socket) {
      const size_t free = socket.second.size();
      return std::pair(free < missing, free < missing ? missing - free : free);
    });
    std::copy_n(best->second.begin(), std::min(missing, best->second.size()),
                std::back_inserter(chosen));
    by_socket.erase(best);
  }
  return chosen;
}

}  // namespace

DevicePool::DevicePool(const std::vector<Cpu>& cpus, std::vector<std::string> gpu_types,
                       uint32_t slots)
    : gpu_types_(std::move(gpu_types)) {
  std::map<std::pair<uint32_t, uint32_t>, size_t> places;
  for (const auto& [number, socket, core] : cpus) {
    const auto [place, is_new] = places.try_emplace({socket, core}, cores_.size());
    if (is_new) {
      cores_.push_back({socket});
    }
    cores_[place->second].threads.push_back(number);
  }
  is_slot_a_core_ = slots <= cores_.size();
}

Result<Devices> DevicePool::choose(const Resources& wanted) const {
  const auto cpus = cores_.empty() ? std::vector<uint32_t>{} : choose_cpus(wanted.cores);
  Devices devices{.cpus = cpus.value_or(std::vector<uint32_t>{})};
  NamedAmounts missing = wanted.others;
  if (const Amount* bin = bin_in(wanted.others)) {
    devices.bin = bin->resource;
    if (const auto shared = gpu_by_bin_.find(devices.bin); shared != gpu_by_bin_.end()) {
      devices.gpus.push_back(shared->second);
    } else {
      missing.set(std::string(kGpuTypePrefix).append(type_of_bin(devices.bin)), 1);
    }
  }
  for (uint32_t gpu = 0; gpu < gpu_types_.size(); ++gpu) {
    const std::string type = std::string(kGpuTypePrefix) + gpu_types_[gpu];
    if (missing.of(type) > 0 && !busy_gpus_.contains(gpu)) {
      missing.set(type, missing.of(type) - 1);
      devices.gpus.push_back(gpu);
    }
  }
  if (devices.gpus.size() < wanted.others.of(kGpus) + (devices.bin.empty() ? 0 : 1) || !cpus) {
    return fail(Fault::busy, "the node does not have {} free", to_string(wanted));
  }
  return devices;
}

std::optional<std::vector<uint32_t>> DevicePool::choose_cpus(size_t slots) const {
  const auto is_free = [&](uint32_t thread) { return !busy_cpus_.contains(thread); };
  std::map<uint32_t, std::vector<const Core*>> unused;
  std::map<uint32_t, std::vector<uint32_t>> beside_others;
  for (const Core& core : cores_) {
    if (std::ranges::all_of(core.threads, is_free)) {
      unused[core.socket].push_back(&core);
    } else {
      std::ranges::copy_if(core.threads, std::back_inserter(beside_others[core.socket]), is_free);
    }
  }
  const std::vector<const Core*> cores = take_near(std::move(unused), slots);
  size_t missing = slots - cores.size();
  std::vector<uint32_t> chosen;
  for (const Core* core : cores) {
    // A job that needs more than one thread of a core uses its own cores before those of other
    // jobs.
    const size_t siblings = core->threads.size() - 1;
    const size_t more = is_slot_a_core_ ? 0 : std::min(missing, siblings);
    std::copy_n(core->threads.begin(), 1 + (is_slot_a_core_ ? siblings : more),
                std::back_inserter(chosen));
    missing -= more;
  }
  const std::vector<uint32_t> rest = take_near(std::move(beside_others), missing);
  if (rest.size() < missing) {
    return std::nullopt;
  }
  chosen.insert(chosen.end(), rest.begin(), rest.end());
  std::ranges::sort(chosen);
  return chosen;
}

void DevicePool::hold(const Devices& devices) {
  busy_cpus_.insert(devices.cpus.begin(), devices.cpus.end());
  busy_gpus_.insert(devices.gpus.begin(), devices.gpus.end());
  if (!devices.bin.empty()) {
    gpu_by_bin_[devices.bin] = devices.gpus.at(0);
  }
}

void DevicePool::give_back(const Devices& devices) {
  for (const uint32_t cpu : devices.cpus) {
    busy_cpus_.erase(cpu);
  }
  for (const uint32_t gpu : devices.gpus) {
    busy_gpus_.extract(gpu);
    if (!busy_gpus_.contains(gpu)) {
      gpu_by_bin_.erase(devices.bin);
    }
  }
}

}  // namespace drover
