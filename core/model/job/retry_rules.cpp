#include "core/model/job/retry_rules.hpp"

#include <algorithm>

#include "core/base/ids.hpp"
#include "core/base/limits.hpp"

namespace drover {

bool RetryRules::covers(Reason reason, std::optional<int32_t> exit_code) const {
  const bool has_own_code = reason == Reason::exited || reason == Reason::signalled;
  return !is_selective() || std::ranges::count(reasons, reason) > 0 ||
         (has_own_code && exit_code && std::ranges::count(exit_codes, *exit_code) > 0);
}

Duration RetryRules::delay_after(uint32_t failures) const {
  const Duration longest = std::max<Duration>(delay, std::chrono::hours(1));
  Duration wait = delay;
  for (uint32_t failure = 1; failure < failures && wait < longest; ++failure) {
    wait *= 2;
  }
  return std::min(wait, longest);
}

Result<> validate(const RetryRules& rules) {
  constexpr size_t kMostCodes = 256;
  constexpr double kLeastFactor = 1.1;
  if (rules.exit_codes.size() > kMostCodes || rules.reasons.size() > value_of(Reason::kCount)) {
    return fail(Fault::over_limit, "retries may go by at most {} exit codes", kMostCodes);
  }
  if (rules.delay < Duration(0) || rules.delay > limits::kDuration) {
    return fail(Fault::invalid, "the wait before a retry must be between 0s and {}",
                format_duration(limits::kDuration));
  }
  // This form also refuses a factor that is not a number.
  const double factor = rules.memory_factor.value_or(kLeastFactor);
  return factor >= kLeastFactor && factor <= limits::kFactor
             ? Result<>{}
             : fail(Fault::invalid, "memory must grow by a factor from {}x to {}x", kLeastFactor,
                    limits::kFactor);
}

}  // namespace drover
