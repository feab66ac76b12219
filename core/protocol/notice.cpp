#include "core/protocol/notice.hpp"

#include "core/protocol/codec/wire_impl.hpp"

namespace drover {

DROVER_WIRE_TYPE(Notice);
DROVER_WIRE_TYPE(NoticeBatch);

bool calls_for_mail(const JobDefinition& job, const JobStatus& before, const JobStatus& after) {
  const Mail& mail = job.spec.mail;
  if (!has_ended(after.state)) {
    const bool is_on = is_on_node(after.state);
    if (after.array) {
      return mail.on_start && after.started && !before.started;
    }
    return is_on != is_on_node(before.state) && (is_on ? mail.on_start : mail.on_requeue);
  }
  using enum Reason;
  const Reason reason = after.outcome.reason;
  const bool is_by_owner =
      reason == cancelled && after.outcome.detail == "cancelled by " + job.owner;
  const bool is_abort =
      reason != exited && reason != signalled && reason != members && !is_by_owner;
  const bool has_run = after.started.has_value();
  return (mail.on_end && (has_run || !is_by_owner)) || (mail.on_abort && is_abort) ||
         (mail.on_failure && after.state != State::succeeded && !is_by_owner);
}

}  // namespace drover
