#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/reader.hpp"

namespace drover {

/// What a job's dependencies still wait for.
struct OpenDependencies {
  std::vector<std::string> awaited;  ///< In words. Only the first few are named.
  /// A dependency that can no longer be met, and that has no alternative which can.
  std::optional<Dependency> hopeless;
};

OpenDependencies find_open_dependencies(const JobView& job, const Reader& reader, Time now);

}  // namespace drover
