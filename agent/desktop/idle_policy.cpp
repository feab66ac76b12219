#include "agent/desktop/idle_policy.hpp"

#include <algorithm>

namespace drover {

OwnerPresence IdlePolicy::decide(const Observation& observation) {
  const Uptime now = observation.now;
  last_input_ = observation.has_had_input ? now : last_input_;
  measure_load(observation);
  const Duration idle_for = now - std::max(last_input_, last_load_);
  const bool is_open = std::ranges::any_of(rules_.open_hours, [&](const Recurrence& hours) {
    return covers(hours, observation.since_sunday);
  });

  const bool is_offered = (rules_.idle_time && idle_for >= *rules_.idle_time) ||
                          (is_open && now - last_input_ >= rules_.resume_after);
  if (is_offered || (rules_.idle_time && idle_for >= rules_.resume_after)) {
    present_since_.reset();
    return is_offered ? OwnerPresence::away : OwnerPresence::nearby;
  }
  present_since_ = present_since_.value_or(now);
  return now - *present_since_ >= rules_.vacate_after ? OwnerPresence::staying
                                                      : OwnerPresence::present;
}

void IdlePolicy::measure_load(const Observation& observation) {
  const Duration window = observation.now - load_since_;
  if (cpu_then_ && window < kLoadWindow) {
    return;
  }
  if (cpu_then_ && observation.others_cpu - *cpu_then_ > rules_.idle_load * window) {
    // The load is taken to last until the next measurement.
    last_load_ = observation.now + kLoadWindow;
  }
  cpu_then_ = observation.others_cpu;
  load_since_ = observation.now;
}

}  // namespace drover
