#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "core/model/job/job_spec.hpp"
#include "core/model/status/job_status.hpp"

namespace drover {

// Sums up many jobs or members, for `drover why` on an array or a campaign.

/// The jobs that are in one state for one cause.
struct Cause {
  State state = State::queued;
  Reason reason = Reason::none;
  std::optional<int32_t> code;  ///< The exit code, or the number of the signal.
  bool is_retried = false;      ///< They succeeded, but not at their first attempt.
  uint64_t jobs = 0;
  std::optional<JobId> example;
  DROVER_FIELDS(state, reason, code, is_retried, jobs, example)
};

/// Returns text such as "25 out of memory".
std::string describe(const Cause& cause);

/// How much the jobs used of one thing, and how much they asked for.
struct Use {
  double median = 0;
  double p95 = 0;
  double highest = 0;
  std::optional<double> asked;  ///< The most that any of them asked for.
  double fitting = 0;           ///< A round request that leaves some room above the highest.
  /// Some were stopped at their limit, so `fitting` is only the next thing to try.
  bool was_cut_short = false;
  DROVER_FIELDS(median, p95, highest, asked, fitting, was_cut_short)
};

/// The jobs of one step or, if they have none, of one name.
struct StepSummary {
  std::string name;
  StateCounts jobs;
  uint64_t measured = 0;  ///< How many have run to an end. The rest of the fields are about those.
  Use seconds;
  Use memory;  ///< In bytes, on each node.
  Use cores;   ///< On each node.
  DROVER_FIELDS(name, jobs, measured, seconds, memory, cores)
};

struct JobSummary {
  StateCounts jobs;
  std::vector<Cause> causes;  ///< Failures come first, and the most frequent of each state.
  std::vector<StepSummary> steps;
  /// When all should have ended, going by the run times so far and by the cores in use now.
  std::optional<Time> finish;
  uint64_t unestimated = 0;  ///< Live jobs that `finish` leaves out, as none like them has ended.
  DROVER_FIELDS(jobs, causes, steps, finish, unestimated)
};

class Summariser {
 public:
  /// Further steps are summed up together.
  static constexpr size_t kMostSteps = 50;

  explicit Summariser(Time now) : now_(now) {}

  /// Adds a job or a member. Without an `id`, it stands for `count` members that were never
  /// touched.
  void add(const JobSpec& spec, const JobStatus& status, std::optional<JobId> id,
           uint64_t count = 1);

  JobSummary finish() &&;

 private:
  struct Step {
    StepSummary summary;
    std::vector<float> seconds;
    std::vector<float> memory;
    std::vector<float> cores;
    double pending_cores = 0;
    std::vector<std::pair<double, double>> running;  ///< The cores and the run time of each.
  };

  Step& step_of(const JobSpec& spec);
  void add_cause(const JobStatus& status, std::optional<JobId> id, uint64_t count);
  static void add_use(Step& step, const JobSpec& spec, const JobStatus& status);
  void estimate_finish(JobSummary& summary) const;

  Time now_;
  std::vector<Step> steps_;
  std::map<std::string, size_t> position_by_name_;
  std::map<std::tuple<State, Reason, std::optional<int32_t>, bool>, Cause> causes_;
};

}  // namespace drover
