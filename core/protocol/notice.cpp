#include "core/protocol/notice.hpp"

#include "core/base/assert.hpp"
#include "core/protocol/codec/wire_impl.hpp"

namespace drover {
namespace {

/// Whether the job came to its end by itself, rather than being stopped or refused.
constexpr bool is_own_doing(Reason reason) {
  switch (reason) {
    case Reason::exited:
    case Reason::signalled:
    case Reason::members:
      return true;
    case Reason::none:
    case Reason::time_limit:
    case Reason::memory_limit:
    case Reason::cpu_limit:
    case Reason::scratch_limit:
    case Reason::cancelled:
    case Reason::dependency:
    case Reason::bad_directory:
    case Reason::bad_output:
    case Reason::bad_command:
    case Reason::node_fault:
    case Reason::lost:
    case Reason::prologue:
    case Reason::no_account:
    case Reason::stage_in:
    case Reason::stage_out:
    case Reason::preempted:
    case Reason::checkpointed:
    case Reason::requeued:
      return false;
    case Reason::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

}  // namespace

DROVER_WIRE_TYPE(Notice);
DROVER_WIRE_TYPE(NoticeBatch);

bool calls_for_mail(const JobDefinition& job, const JobStatus& before, const JobStatus& after) {
  const Mail& mail = job.spec.mail;
  if (!has_ended(after.state)) {
    const bool is_on = is_on_node(after.state);
    if (after.array) {
      const bool is_newly_held =
          after.array->is_held_for_failures && !before.array.value().is_held_for_failures;
      return (mail.on_start && after.started && !before.started) ||
             ((mail.on_failure || mail.on_end) && is_newly_held);
    }
    return is_on != is_on_node(before.state) && (is_on ? mail.on_start : mail.on_requeue);
  }

  const Reason reason = after.outcome.reason;
  const bool is_by_owner =
      reason == Reason::cancelled && after.outcome.detail == "cancelled by " + job.owner;
  const bool is_abort = !is_own_doing(reason) && !is_by_owner;
  const bool has_run = after.started.has_value();
  return (mail.on_end && (has_run || !is_by_owner)) || (mail.on_abort && is_abort) ||
         (mail.on_failure && after.state != State::succeeded && !is_by_owner);
}

}  // namespace drover
