#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/units.hpp"
#include "core/model/common/reason.hpp"

namespace drover {

/// Refines a job's number of retries: which failures get one, when, and with how much memory.
struct RetryRules {
  /// If both of these are empty, every failure gets a retry.
  std::vector<int32_t> exit_codes;
  std::vector<Reason> reasons;
  Duration delay{};  ///< The wait before the first retry. It doubles for each later one.
  /// After a kill for memory, the request grows by this factor, which uses up no retry.
  std::optional<double> memory_factor;
  std::optional<Bytes> most_memory;  ///< Only the job's queue sets this.
  DROVER_FIELDS(exit_codes, reasons, delay, memory_factor, most_memory)

  [[nodiscard]] bool is_selective() const { return !exit_codes.empty() || !reasons.empty(); }
  [[nodiscard]] bool covers(Reason reason, std::optional<int32_t> exit_code) const;
  /// The wait after the job has failed this many times.
  [[nodiscard]] Duration delay_after(uint32_t failures) const;
};

Result<> validate(const RetryRules& rules);

}  // namespace drover
