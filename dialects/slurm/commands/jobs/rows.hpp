#pragma once

#include <functional>
#include <span>
#include <string>

#include "client/connection/client.hpp"
#include "dialects/common/options.hpp"

// Lists and describes jobs in Slurm's terms.

namespace drover::frontend::slurm {

struct SlurmState {
  std::string_view brief;
  std::string_view full;
};

SlurmState state_of(const JobStatus& status);

/// One row of a listing: a job, an array's member, or all the members of an array that wait in the
/// same state.
struct Row {
  const JobView* job = nullptr;
  std::string members;  ///< The indexes, as in "3" or "5-9%2". Empty for a plain job.
  bool is_group = false;
  bool is_first_in_queue = false;
  const std::string* server = nullptr;
  Time now;

  [[nodiscard]] std::string id() const;
  [[nodiscard]] const JobSpec& spec() const { return job->definition.spec; }
  [[nodiscard]] const JobStatus& status() const { return job->status; }
  [[nodiscard]] Duration run_time() const { return status().run_time(now).value_or(Duration(0)); }
  [[nodiscard]] std::optional<Duration> time_limit() const { return status().time_limit(spec()); }
};

/// The value of one of squeue's columns. `name` must be a name that --Format accepts.
std::string field(const Row& row, std::string_view name);

struct JobField {
  char letter;
  std::string_view name;
  std::string_view title;
  std::string (*value)(const Row&);
};

std::span<const JobField> job_fields();

/// Parses the arguments of squeue or scancel: the command's `own` options, and those by which both
/// choose jobs. Each operand is a list of ids, and is added to the options as a --jobs.
Result<ParsedArguments> parse_with_filter_options(const Arguments& arguments,
                                                  std::span<const OptionSpec> own);

/// The conditions by which squeue, sacct and scancel choose jobs.
class JobFilter {
 public:
  /// Reads the options called jobs, user, me, partition, name, account, qos, nodelist and states.
  static Result<JobFilter> from(const ParsedArguments& words);

  [[nodiscard]] bool admits(const JobView& job) const;
  [[nodiscard]] bool names_states() const { return !states_.empty(); }
  /// A query with those conditions that the server can test. admits() tests the rest.
  [[nodiscard]] ListJobs query() const;

  std::vector<JobId> ids;
  std::vector<std::string> users;

 private:
  std::vector<std::string> states_;
  std::vector<std::string> nodes_;
  std::vector<std::pair<std::string JobSpec::*, std::vector<std::string>>> texts_;
};

enum class Grouping : uint8_t { waiting_members, none };

/// Calls `visit` with each row that the filter admits. Returns the ids in the query that the server
/// does not know.
Result<std::vector<JobId>> for_each_slurm_row(Client& client, const ListJobs& query,
                                              const JobFilter& filter, Grouping grouping,
                                              const std::function<void(const Row&)>& visit);

}  // namespace drover::frontend::slurm
