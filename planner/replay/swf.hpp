#pragma once

#include <optional>
#include <string_view>

#include "core/base/error.hpp"
#include "planner/replay/workload.hpp"

namespace drover {

/// Reads a log in the Standard Workload Format, line by line.
class SwfReader {
 public:
  Result<> add(std::string_view line);
  /// `cores` replaces the log's own MaxProcs. Fails, saying why, if no job is usable.
  Result<Workload> finish(std::optional<uint32_t> cores) &&;

 private:
  Result<> add_comment(std::string_view text);

  std::optional<uint32_t> stated_cores_;
  Time origin_;
  WorkloadBuilder jobs_;
};

}  // namespace drover
