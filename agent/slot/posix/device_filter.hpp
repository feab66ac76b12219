#pragma once

#include <vector>

#include "agent/slot/gpus.hpp"
#include "core/base/error.hpp"

namespace drover {

/// Keeps the processes of a cgroup from opening these character devices, under any name. The filter
/// lasts as long as the cgroup.
Result<> deny_devices(int cgroup, const std::vector<DeviceNumber>& devices);

}  // namespace drover
