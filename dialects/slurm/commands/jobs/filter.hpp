#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/protocol/requests/job_requests.hpp"
#include "dialects/common/options.hpp"

namespace drover::frontend::slurm {

/// The jobs and steps in a list such as "12,13_4,14_[1-3],15.0,15.batch".
struct Targets {
  static Result<Targets> parse(std::string_view list);

  /// Whether the list names this job or its array, and not just some of its steps.
  [[nodiscard]] bool names_whole(const JobView& job) const { return names(job, ""); }
  /// `step` is a step's number or "batch".
  [[nodiscard]] bool names(const JobView& job, const std::string& step) const;

  std::vector<JobId> ids;  ///< The jobs, in order, including those whose steps are named.
  std::set<std::pair<JobId, std::string>> named;  ///< The step is empty for a job as a whole.
};

/// The conditions by which squeue, sacct and scancel choose jobs.
class JobFilter {
 public:
  /// Reads the options called jobs, users, me, groups, partitions, name, accounts, qos,
  /// reservation, wckeys, licenses, constraints, nodelist and states.
  static Result<JobFilter> from(const ParsedArguments& words);
  /// A filter with no condition but these ids.
  static Result<JobFilter> of_ids(std::string_view list);

  [[nodiscard]] bool admits(const JobView& job) const;
  /// A query with those conditions that the server can test. admits() tests the rest.
  [[nodiscard]] ListJobs query() const;

  Targets targets;
  std::vector<std::string> users;
  std::vector<std::string_view> states;  ///< Brief names. Empty means any state.

 private:
  /// A job meets this if one of its own values is among those wanted.
  struct Condition {
    std::vector<std::string> (*values_of)(const JobView&);
    std::set<std::string> wanted;
  };

  std::vector<Condition> conditions_;
  std::vector<std::string> names_;
};

}  // namespace drover::frontend::slurm
