#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/job/job_spec.hpp"
#include "dialects/condor/job/job_commands.hpp"

// HTCondor evaluates a job's periodic_* and on_exit_* expressions as the job goes along. Drover
// evaluates them at submission instead, for each situation that the job can get into, and so finds
// the limits and the rules for retries that have the same effect.
namespace drover::frontend::condor {

struct JobPolicy {
  std::vector<ExitRule> exit_rules;
  uint32_t retries = 0;  ///< For the failures that no rule covers.
  std::optional<Duration> time_limit;
  std::optional<Duration> cpu_limit;
  std::optional<Duration> longest_wait;
  /// When a job that is submitted on hold is released.
  std::optional<Duration> release_after;
  /// The most memory that it gets in any attempt, or may use.
  std::optional<Bytes> memory;
  bool is_rerunnable = true;
};

/// Remembers the last few policies, since working one out takes thousands of evaluations and most
/// jobs of a file or a DAG share theirs with others.
class PolicyReader {
 public:
  Result<JobPolicy> read(JobCommands& commands);

 private:
  struct Known {
    std::map<std::string, std::string> sources;
    JobPolicy policy;
  };

  std::deque<Known> known_;  ///< The newest comes first.
};

}  // namespace drover::frontend::condor
