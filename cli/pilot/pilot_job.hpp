#pragma once

#include <string>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

namespace drover::pilot {

/// Makes this job of another scheduler a node, until its time is up or it is told to end. The join
/// token comes on standard input.
Result<> run_pilot(const std::string& node, Duration time_limit, uint32_t gpus);

}  // namespace drover::pilot
