#include "core/model/status/outcome_text.hpp"

#include "core/base/assert.hpp"
#include "core/base/text.hpp"

namespace drover {

std::string describe(const Outcome& outcome) {
  switch (outcome.reason) {
    case Reason::exited:
      // Windows names its own failures, such as 0xC0000005, in hexadecimal.
      return fmt::format(
                 fmt::runtime(outcome.exit_code.value_or(0) < 0 ? "exited with code {} (0x{:X})"
                                                                : "exited with code {}"),
                 outcome.exit_code.value_or(0),
                 static_cast<uint32_t>(outcome.exit_code.value_or(0))) +
             (outcome.detail.empty() ? "" : " (" + outcome.detail + ")");
    case Reason::signalled:
      return fmt::format("was killed by signal {}{}", outcome.signal.value_or(0),
                         outcome.detail.empty() ? "" : " (" + outcome.detail + ")");
    case Reason::time_limit:
      return fmt::format("was stopped at its time limit ({})", outcome.detail);
    case Reason::memory_limit:
      return fmt::format("was stopped for using more memory than it asked for ({})",
                         outcome.detail);
    case Reason::scratch_limit:
      return "was stopped because " + outcome.detail;
    case Reason::cpu_limit:
      return fmt::format("was stopped at its CPU time limit ({})", outcome.detail);
    case Reason::cancelled:
    case Reason::requeued:
      return "was " + outcome.detail;
    case Reason::dependency:
      return "was cancelled: " + outcome.detail;
    case Reason::lost:
      return "was lost: " + outcome.detail;
    case Reason::members:
      return "did not succeed: " + outcome.detail;
    case Reason::stage_out:
      return "exited with code 0, but its files were not all staged out";
    case Reason::bad_output:
      return (outcome.usage ? "may have lost output: " : "could not start: ") + outcome.detail;
    case Reason::preempted:
      return "was preempted by " + outcome.detail;
    case Reason::checkpointed:
      return outcome.detail.empty() ? "saved its state and stopped"
                                    : "saved its state and made way for " + outcome.detail;
    case Reason::none:
    case Reason::bad_directory:
    case Reason::bad_command:
    case Reason::node_fault:
    case Reason::prologue:
    case Reason::no_account:
    case Reason::stage_in:
      return "could not start: " + outcome.detail;
    case Reason::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

std::string describe_end(const JobStatus& status) {
  if (status.state == State::succeeded) {
    return "succeeded";
  }
  const Outcome& outcome = status.outcome;
  if (status.state == State::cancelled) {
    return describe(outcome);
  }
  if (outcome.reason == Reason::members) {
    return "failed: " + outcome.detail;
  }
  if (outcome.reason == Reason::checkpointed) {
    return fmt::format(
        "failed: it saved its state {} times, which is the limit; submit it again to go on",
        status.checkpoints);
  }
  const std::string tries =
      status.attempts > 1 ? fmt::format(" on attempt {}", status.attempts) : "";
  return fmt::format("failed{}: it {}", tries, describe(outcome));
}

std::string describe(const StateCounts& counts) {
  std::vector<std::string> parts;
  for (const State state : kStates) {
    if (counts[state] > 0) {
      parts.push_back(fmt::format("{} {}", counts[state], to_string(state)));
    }
  }
  return parts.empty() ? "none" : join(parts, ", ");
}

std::optional<std::string> describe_undelivered(const JobId& id, const JobStatus& status) {
  if (!status.outcome.undelivered) {
    return std::nullopt;
  }
  if (status.array) {
    return fmt::format("some members' output was not delivered ('drover fetch {}' collects it): {}",
                       to_string(id), *status.outcome.undelivered);
  }
  const std::string text = "not all of its output was delivered: " + *status.outcome.undelivered;
  return status.kept.empty() ? text
                             : fmt::format("{}. 'drover fetch {}' collects what was kept on {}",
                                           text, to_string(id), status.kept.back().node);
}

}  // namespace drover
