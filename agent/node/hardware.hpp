#pragma once

#include <string>
#include <vector>

#include "agent/slot/devices.hpp"
#include "agent/slot/gpus.hpp"

namespace drover {

/// What is found of the machine, as far as this process may use it.
struct Hardware {
  std::vector<DevicePool::Cpu> cpus;  ///< Neighbours stand together.
  uint32_t sockets = 0;
  Bytes memory;
  std::vector<Gpu> gpus;  ///< In the order of their PCI addresses.
  std::string system;
  std::string architecture;
  bool is_this_machine = true;  ///< HWLOC_XMLFILE can describe another.
};

Result<Hardware> discover_hardware();

}  // namespace drover
