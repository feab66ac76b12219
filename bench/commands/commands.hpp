#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "os/files.hpp"

namespace drover::bench {

struct CommandSizes {
  uint32_t size = 100'000;  ///< The larger cluster has this many jobs queued, and as many ended.
  uint32_t against = 0;     ///< The size of the smaller one. Zero stands for a tenth.
  uint32_t samples = 3;
  /// If there are any, only the calls that contain one of these texts are timed.
  std::vector<std::string> only;
  bool skips_growing = false;
};

/// Times every command and REST call at two sizes, and prints the worst ratio first. It fails
/// afterwards if any call did.
Result<> measure_commands(const os::Path& scratch_parent, CommandSizes sizes, bool as_json);

}  // namespace drover::bench
