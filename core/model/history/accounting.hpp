#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/model/policy/demand.hpp"
#include "core/model/status/job_status.hpp"

// What jobs have used, and the sums of that usage for reports.
namespace drover {

/// What one attempt used. If the job ended with that attempt, this describes the job's end too.
struct Charge {
  std::optional<Time> started;  ///< This is absent if the job ended without running.
  Duration ran{};
  uint64_t cores = 0;
  Bytes memory;
  uint64_t hundredths_of_gpus = 0;
  /// The wait before the start. Only a job's latest attempt counts as its start.
  std::optional<Duration> waited;
  std::optional<Time> ended;  ///< This and the remaining fields describe the end of the job.
  uint64_t jobs = 0;
  bool has_failed = false;
  std::optional<Usage> usage;
  std::optional<Duration> time_limit;
  bool has_succeeded = false;
  /// It takes back an end that was counted, since the job is being retried. The hours stay.
  bool is_withdrawal = false;
  std::optional<MemberIndex> member;
  DROVER_FIELDS(started, ran, cores, memory, hundredths_of_gpus, waited, ended, jobs, has_failed,
                usage, time_limit, has_succeeded, is_withdrawal, member)
};

/// Returns the charge for the latest attempt of a job or member, which has been free to run since
/// `eligible`. For an array, it covers the untouched members that ended with the array.
Charge charge_of(const JobStatus& job, Time eligible, Time now);
/// Returns the charge for an attempt after which the job was queued again.
Charge charge_of_earlier(const JobStatus& attempt);
Charge charge_of(const PastJob& job);
/// Returns the charge that takes back the end of a job, member or array.
Charge withdrawal_of_end(const JobStatus& job);

/// How much was used, out of the amount that was set aside.
struct Efficiency {
  double used = 0;
  double had = 0;
  DROVER_FIELDS(used, had)

  [[nodiscard]] std::optional<double> value() const {
    return had > 0 ? std::optional(used / had) : std::nullopt;
  }
};

struct UsageTotals {
  uint64_t ended = 0;
  uint64_t failed = 0;
  double core_hours = 0;
  double gpu_hours = 0;
  uint64_t starts = 0;
  Duration waited{};
  std::optional<Duration> max_wait;
  Efficiency cpu;
  Efficiency memory;
  Efficiency time;
  uint64_t succeeded = 0;
  // A start's expansion factor is its wait and its run time together, divided by the run time.
  double expansions = 0;
  double max_expansion = 0;
  DROVER_FIELDS(ended, failed, core_hours, gpu_hours, starts, waited, max_wait, cpu, memory, time,
                succeeded, expansions, max_expansion)

  UsageTotals& operator+=(const UsageTotals& more);
  [[nodiscard]] std::optional<Duration> mean_wait() const {
    return starts > 0 ? std::optional(waited / static_cast<int64_t>(starts)) : std::nullopt;
  }
};

/// The period of a report that a moment falls in, and when that period ends. `totals` is null if
/// the report does not cover the moment.
struct Bucket {
  UsageTotals* totals = nullptr;
  Time end;
};

/// Adds a charge to a report. Hours are divided among the periods in which they fell, a wait counts
/// in the period of the start, and all else counts in the period of the job's end.
void spread(const Charge& charge, const std::function<Bucket(Time)>& bucket_at);

/// A request for a report on usage. The response is UsageSums.
struct SumUsage {
  std::vector<Credential> by;
  Time since;
  Time until = kNever;
  /// When each period after the first begins, in order. If this is empty, there is one period.
  std::vector<Time> period_starts;
  std::optional<std::string> user;
  bool adds_running = true;
  /// Only this campaign's jobs, which must still be in the history.
  std::optional<std::string> campaign;
  DROVER_FIELDS(by, since, until, period_starts, user, adds_running, campaign)
};

struct UsageSums {
  struct Row {
    uint32_t period = 0;
    std::vector<std::string> names;  ///< One name for each kind of credential in SumUsage::by.
    UsageTotals totals;
    DROVER_FIELDS(period, names, totals)
  };
  std::vector<Row> rows;  ///< Sorted by period, and then by names.
  DROVER_FIELDS(rows)
};

}  // namespace drover
