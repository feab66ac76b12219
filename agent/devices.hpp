#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/resources.hpp"

namespace drover {

/// The processors and GPUs that one attempt has to itself, by the system's numbers for them.
struct Devices {
  std::vector<uint32_t> cpus;  ///< Empty: it is not bound.
  std::vector<uint32_t> gpus;
  DROVER_FIELDS(cpus, gpus)
};

/// Turns the counts in an allocation into particular devices.
class DevicePool {
 public:
  struct Cpu {
    uint32_t number = 0;
    uint32_t socket = 0;
  };

  /// Processors are handed out in this order. With none, jobs are not bound.
  DevicePool(std::vector<Cpu> cpus, std::vector<std::string> gpu_types)
      : cpus_(std::move(cpus)), gpu_types_(std::move(gpu_types)) {}

  /// Picks free devices, on as few sockets as it can. They stay free until hold() is called.
  [[nodiscard]] Result<Devices> choose(const Resources& wanted) const;
  void hold(const Devices& devices);
  void give_back(const Devices& devices);

 private:
  [[nodiscard]] std::vector<uint32_t> choose_cpus(size_t count) const;

  std::vector<Cpu> cpus_;
  std::vector<std::string> gpu_types_;
  std::set<uint32_t> busy_cpus_;
  std::set<uint32_t> busy_gpus_;
};

}  // namespace drover
