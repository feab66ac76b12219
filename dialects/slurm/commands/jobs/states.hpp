#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/model/status/job_status.hpp"
#include "core/model/status/step.hpp"

// Slurm's names for the states of jobs and steps, and its form of an exit code.

namespace drover::frontend::slurm {

struct SlurmState {
  std::string_view brief;
  std::string_view full;
};

SlurmState state_of(const JobStatus& status);
/// Drover's states in which a job can have one of these brief names. No names stand for any state.
StateSet states_called(const std::vector<std::string_view>& briefs);
SlurmState state_of(const StepRecord& step);
/// For an attempt after which its job was queued again.
SlurmState state_of_earlier(const JobStatus& attempt);

/// Returns the brief names of these states. "all" stands for every state.
Result<std::vector<std::string_view>> parse_states(const std::vector<std::string>& names);

struct ExitStatus {
  int32_t code = 0;
  int32_t signal = 0;
  auto operator<=>(const ExitStatus&) const = default;

  /// Returns text such as "3:0" or "0:9".
  [[nodiscard]] std::string text() const;
  /// The number that wait() gives for it.
  [[nodiscard]] int32_t wait_status() const { return (code * 256) + signal; }
};

ExitStatus exit_status_of(const JobStatus& status);
ExitStatus exit_status_of(const StepRecord& step);

}  // namespace drover::frontend::slurm
