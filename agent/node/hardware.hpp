#pragma once

#include <string>
#include <vector>

#include "agent/slot/devices.hpp"
#include "agent/slot/gpus.hpp"

namespace drover {

/// The machine's hardware, limited to the part that this process may use.
struct Hardware {
  /// Processors that are near each other are next to each other here.
  std::vector<DevicePool::Cpu> cpus;
  uint32_t sockets = 0;
  Bytes memory;
  std::vector<Gpu> gpus;  ///< In the order of their PCI addresses.
  std::string system;
  std::string architecture;
  bool is_this_machine = true;  ///< It is false if HWLOC_XMLFILE describes another machine.
  std::string distribution;
  std::string distribution_version;
};

Result<Hardware> discover_hardware();

}  // namespace drover
