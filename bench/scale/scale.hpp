#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "os/files.hpp"

namespace drover::bench {

struct ScaleSizes {
  uint32_t depth = 100'000;  ///< The deep queue has ten times as many jobs.
  uint32_t agents = 500;     ///< The large cluster has ten times as many.
  uint32_t rounds = 3;
  uint32_t deaths = 20;
  uint32_t overload_seconds = 600;
  std::vector<std::string> parts;  ///< Empty: all that need no etcd.
};

std::vector<std::string> scale_parts();

/// Measures how Drover holds up with more jobs, more nodes, more clients and a slower disk, and
/// prints each median beside the figure that it is compared with. No job really runs.
Result<> measure_scale(const os::Path& scratch_parent, const ScaleSizes& sizes, bool as_json);

}  // namespace drover::bench
