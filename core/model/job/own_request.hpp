#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/common/resources.hpp"

namespace drover {

/// Stands for the time limit in a list of resources' names.
inline constexpr std::string_view kTimeLimit = "time";

/// What one job or member asks for in place of what its definition says. It comes from a row of a
/// sweep, or from a retry with more of something.
struct OwnRequest {
  std::vector<Amount> totals;  ///< For the whole job, in order of name.
  std::optional<Duration> time_limit;
  DROVER_FIELDS(totals, time_limit)
  auto operator<=>(const OwnRequest&) const = default;

  [[nodiscard]] bool empty() const { return totals.empty() && !time_limit; }
  /// The resources that it sets, where GPUs of any type count as kGpus, and kTimeLimit.
  [[nodiscard]] std::vector<std::string> names() const;
  /// Returns the request with these totals in place of its own.
  [[nodiscard]] ResourceRequest applied_to(ResourceRequest request) const;

  void set(const Amount& total);
  /// Leaves one of names() to the definition again.
  void drop(std::string_view name);
};

/// The total of cores, memory or GPUs in a request. That of GPUs is named after their type.
std::optional<Amount> total_in(const ResourceRequest& request, std::string_view resource);

}  // namespace drover
