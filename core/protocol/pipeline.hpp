#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/protocol/requests/job_requests.hpp"

namespace drover {

/// The steps of one submission, which its jobs may depend on by name.
class Pipeline {
 public:
  /// It does not refer to the submission afterwards.
  explicit Pipeline(const Submit& submit);

  /// Refuses an unknown step, a cycle, members that cannot be paired, and too many dependencies.
  [[nodiscard]] Result<> check(const Submit& submit) const;

  /// Turns a job's dependencies on steps into those on jobs, given the number of the first job.
  void resolve(JobSpec& spec, JobNumber first) const;

 private:
  struct Step {
    std::vector<uint32_t> positions;  ///< Of its jobs, among all that are submitted.
    std::vector<uint32_t> models;     ///< Positions in Submit::jobs.
  };

  /// Returns how many jobs the job waits for through its steps.
  [[nodiscard]] Result<size_t> check(const JobSpec& spec, const Submit& submit) const;
  [[nodiscard]] Result<> check_no_cycle(const Submit& submit) const;

  std::map<std::string, Step> steps_;
  std::vector<size_t> jobs_by_model_;
};

}  // namespace drover
