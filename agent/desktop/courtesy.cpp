#include "agent/desktop/courtesy.hpp"

#include <algorithm>

namespace drover {

OwnerPresence Courtesy::judge(const Sensation& sensation) {
  const Uptime now = sensation.now;
  last_input_ = sensation.has_had_input ? now : last_input_;
  weigh_load(sensation);
  const Duration idle_for = now - std::max(last_input_, last_load_);
  const bool is_open = std::ranges::any_of(rules_.open_hours, [&](const Recurrence& hours) {
    return covers(hours, sensation.since_sunday);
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

void Courtesy::weigh_load(const Sensation& sensation) {
  const Duration window = sensation.now - load_since_;
  if (cpu_then_ && window < kLoadWindow) {
    return;
  }
  if (cpu_then_ && sensation.others_cpu - *cpu_then_ > rules_.idle_load * window) {
    last_load_ = sensation.now + kLoadWindow;  // It counts as going on until the next is weighed.
  }
  cpu_then_ = sensation.others_cpu;
  load_since_ = sensation.now;
}

}  // namespace drover
