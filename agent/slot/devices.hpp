#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/model/common/resources.hpp"

namespace drover {

/// The processors and GPUs that one attempt has to itself.
struct Devices {
  std::vector<uint32_t> cpus;  ///< The system's numbers. It is empty if the job is not bound.
  std::vector<uint32_t> gpus;  ///< Positions in the node's list of GPUs.
  std::string bin;  ///< If this is set, its one GPU is shared with the others of that bin.
  DROVER_FIELDS(cpus, gpus, bin)
};

/// Turns the counts in an allocation into particular processors and GPUs.
class DevicePool {
 public:
  /// A hardware thread. The threads of one core have the same `socket` and `core`.
  struct Cpu {
    uint32_t number = 0;
    uint32_t socket = 0;
    uint32_t core = 0;
  };

  /// Processors are handed out in the order of `cpus`. If it is empty, jobs are not bound. Each of
  /// the node's `slots` is a whole core if there are enough cores, and otherwise one thread.
  DevicePool(const std::vector<Cpu>& cpus, std::vector<std::string> gpu_types,
             uint32_t slots = UINT32_MAX);

  /// Picks free devices: unused cores first, on as few sockets as it can. They stay free until
  /// hold() is called.
  [[nodiscard]] Result<Devices> choose(const Resources& wanted) const;
  void hold(const Devices& devices);
  void give_back(const Devices& devices);

 private:
  struct Core {
    uint32_t socket = 0;
    std::vector<uint32_t> threads;
  };

  /// Returns nothing if too few are free.
  [[nodiscard]] std::optional<std::vector<uint32_t>> choose_cpus(size_t slots) const;

  std::vector<Core> cores_;
  bool is_slot_a_core_ = false;
  std::vector<std::string> gpu_types_;
  std::set<uint32_t> busy_cpus_;
  std::multiset<uint32_t> busy_gpus_;  ///< A shared one is there once for each job.
  std::map<std::string, uint32_t> gpu_by_bin_;
};

}  // namespace drover
