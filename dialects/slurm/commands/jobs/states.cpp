#include "dialects/slurm/commands/jobs/states.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "core/model/job/job_spec.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr auto kSlurmStates = std::to_array<SlurmState>(
    {{"PD", "PENDING"},
     {"R", "RUNNING"},
     {"S", "SUSPENDED"},
     {"CG", "COMPLETING"},
     {"CD", "COMPLETED"},
     {"CA", "CANCELLED"},
     {"F", "FAILED"},
     {"TO", "TIMEOUT"},
     {"NF", "NODE_FAIL"},
     {"OOM", "OUT_OF_MEMORY"},
     {"DL", "DEADLINE"},

     // Only earlier attempts are in any of the rest, but programs ask for them.
     {"PR", "PREEMPTED"},
     {"BF", "BOOT_FAIL"},

     {"CF", "CONFIGURING"},
     {"RS", "RESIZING"},
     {"RD", "RESV_DEL_HOLD"},
     {"RQ", "REQUEUED"},
     {"RF", "REQUEUE_FED"},
     {"RH", "REQUEUE_HOLD"},
     {"RV", "REVOKED"},
     {"SI", "SIGNALING"},
     {"SE", "SPECIAL_EXIT"},
     {"SO", "STAGE_OUT"},
     {"ST", "STOPPED"}});

std::string_view brief_failure(Reason reason) {
  static const std::map<Reason, std::string_view> kByReason = {
      {Reason::time_limit, "TO"}, {Reason::lost, "NF"}, {Reason::memory_limit, "OOM"}};
  const auto found = kByReason.find(reason);
  return found == kByReason.end() ? "F" : found->second;
}

std::string_view brief_state(const JobStatus& status) {
  switch (status.state) {
    case State::queued:
    case State::held:
    case State::waiting:
      return "PD";
    case State::running:
      return "R";
    case State::suspended:
      return "S";
    case State::exiting:
      return "CG";
    case State::succeeded:
      return "CD";
    case State::failed:
      return brief_failure(status.outcome.reason);
    case State::cancelled:
      return status.outcome.detail == kMissedLatestStart ? "DL" : "CA";
    case State::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

SlurmState state_called(std::string_view brief) {
  return *std::ranges::find(kSlurmStates, brief, &SlurmState::brief);
}

}  // namespace

SlurmState state_of(const JobStatus& status) { return state_called(brief_state(status)); }

StateSet states_called(const std::vector<std::string_view>& briefs) {
  const auto is_named = [&](State state) {
    return std::ranges::any_of(briefs, [&](std::string_view brief) {
      return brief == brief_state({.state = state}) ||
             (state == State::failed && is_one_of(brief, "TO NF OOM")) ||
             (state == State::cancelled && brief == "DL");
    });
  };
  return briefs.empty() ? kAllStates : StateSet::where(is_named);
}

SlurmState state_of_earlier(const JobStatus& attempt) {
  const Reason reason = attempt.outcome.reason;
  if (reason == Reason::lost || reason == Reason::node_fault) {
    return state_called("NF");
  }
  return state_called(reason == Reason::preempted ? "PR" : "RQ");
}

SlurmState state_of(const StepRecord& step) {
  if (!step.ended) {
    return state_called("R");
  }
  if (step.reason == Reason::memory_limit) {
    return state_called("OOM");
  }
  if (step.signal || step.reason == Reason::cancelled || step.reason == Reason::time_limit) {
    return state_called("CA");
  }
  return state_called(step.exit_code == 0 ? "CD" : "F");
}

Result<std::vector<std::string_view>> parse_states(const std::vector<std::string>& names) {
  std::vector<std::string_view> states;
  for (const std::string& written : names) {
    const std::string name = uppercase(written);
    const size_t before = states.size();
    for (const auto& [brief, full] : kSlurmStates) {
      if (name == "ALL" || name == brief || name == full) {
        states.push_back(brief);
      }
    }
    if (states.size() == before) {
      return fail(Fault::invalid, "Invalid job state specified: {}", printable(written));
    }
  }
  return states;
}

std::string ExitStatus::text() const { return fmt::format("{}:{}", code, signal); }

ExitStatus exit_status_of(const JobStatus& status) {
  if (!has_ended(status.state)) {
    return {};
  }
  const Outcome& outcome = status.outcome;
  if (outcome.signal) {
    return {.signal = *outcome.signal};
  }
  return {outcome.exit_code.value_or(status.state == State::failed ? 1 : 0)};
}

ExitStatus exit_status_of(const StepRecord& step) {
  return step.signal ? ExitStatus{.signal = *step.signal} : ExitStatus{step.exit_code.value_or(0)};
}

}  // namespace drover::frontend::slurm
