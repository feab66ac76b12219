// The request that shows the records of jobs' steps, with its response.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/model/status/job_status.hpp"
#include "core/model/status/step.hpp"

namespace drover {

/// Lists one page of the steps of these jobs. An array stands for all its members. Unknown jobs
/// have no steps.
struct ListSteps {
  std::vector<JobId> jobs;
  /// To go on after a page, drop the jobs that it answered, and put its `next` here.
  std::string from;
  bool adds_earlier_attempts = false;
  DROVER_FIELDS(jobs, from, adds_earlier_attempts)
};

struct StepView {
  AttemptId attempt;
  /// A step that was never seen to end is shown as cancelled at the end of its attempt.
  StepRecord step;
  DROVER_FIELDS(attempt, step)
};

/// The final status of an attempt after which its job was queued again.
struct EarlierAttempt {
  JobId job;
  JobStatus status;
  DROVER_FIELDS(job, status)
};

struct StepPage {
  /// In the order of the jobs asked for, and then by member, attempt and number.
  std::vector<StepView> steps;
  std::vector<EarlierAttempt> earlier_attempts;
  uint32_t jobs_answered = 0;  ///< A full page may stop short of the jobs asked for.
  std::string next;
  DROVER_FIELDS(steps, earlier_attempts, jobs_answered, next)
};

}  // namespace drover
