#pragma once

#include <string>

#include "agent/slot/gpus.hpp"
#include "os/files.hpp"

namespace drover {

std::string pci_address(unsigned domain, unsigned bus, unsigned device, unsigned function);

/// Reads what the drivers say in the proc and sys folders under `root`.
GpuDrivers read_gpu_drivers(const os::Path& root);

}  // namespace drover
