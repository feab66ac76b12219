#include "agent/devices.hpp"

#include <algorithm>
#include <map>

namespace drover {

Result<Devices> DevicePool::choose(const Resources& wanted) const {
  Devices devices{.cpus = choose_cpus(wanted.cores)};
  Stock missing = wanted.others;
  for (uint32_t gpu = 0; gpu < gpu_types_.size(); ++gpu) {
    const std::string type = std::string(kGpuTypePrefix) + gpu_types_[gpu];
    if (missing.of(type) > 0 && !busy_gpus_.contains(gpu)) {
      missing.set(type, missing.of(type) - 1);
      devices.gpus.push_back(gpu);
    }
  }
  if (devices.gpus.size() < wanted.others.of(kGpus) ||
      (!cpus_.empty() && devices.cpus.size() < wanted.cores)) {
    return fail(Fault::busy, "the node does not have {} free", to_string(wanted));
  }
  return devices;
}

std::vector<uint32_t> DevicePool::choose_cpus(size_t count) const {
  std::map<uint32_t, std::vector<uint32_t>> free_by_socket;
  for (const auto& [number, socket] : cpus_) {
    if (!busy_cpus_.contains(number)) {
      free_by_socket[socket].push_back(number);
    }
  }
  std::vector<uint32_t> chosen;
  while (chosen.size() < count && !free_by_socket.empty()) {
    // The fullest socket that holds the rest; failing that, the emptiest.
    const size_t missing = count - chosen.size();
    const auto best = std::ranges::min_element(free_by_socket, {}, [&](const auto& socket) {
      const size_t free = socket.second.size();
      return std::pair(free < missing, free < missing ? missing - free : free);
    });
    std::copy_n(best->second.begin(), std::min(missing, best->second.size()),
                std::back_inserter(chosen));
    free_by_socket.erase(best);
  }
  std::ranges::sort(chosen);
  return chosen;
}

void DevicePool::hold(const Devices& devices) {
  busy_cpus_.insert(devices.cpus.begin(), devices.cpus.end());
  busy_gpus_.insert(devices.gpus.begin(), devices.gpus.end());
}

void DevicePool::give_back(const Devices& devices) {
  for (const uint32_t cpu : devices.cpus) {
    busy_cpus_.erase(cpu);
  }
  for (const uint32_t gpu : devices.gpus) {
    busy_gpus_.erase(gpu);
  }
}

}  // namespace drover
