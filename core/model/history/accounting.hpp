#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/model/policy/demand.hpp"
#include "core/model/status/job_status.hpp"

// What jobs have used, and the sums of that for reports.
namespace drover {

/// What one attempt used, with the end of its job if that came with it.
struct Charge {
  std::optional<Time> started;  ///< Absent if the job ended without running.
  Duration ran{};
  uint64_t cores = 0;
  Bytes memory;
  uint64_t gpus = 0;
  std::optional<Duration> waited;  ///< Only a job's latest attempt counts as its start.
  std::optional<Time> ended;       ///< This and the rest describe the end of the job.
  uint64_t jobs = 0;
  bool has_failed = false;
  std::optional<Usage> usage;
  std::optional<Duration> time_limit;
  DROVER_FIELDS(started, ran, cores, memory, gpus, waited, ended, jobs, has_failed, usage,
                time_limit)
};

/// For the latest attempt of a job or member, which has been free to run since `eligible`. For an
/// array, it is for the members that ended with it and have no records.
Charge charge_of(const JobStatus& job, Time eligible, Time now);
/// For an attempt after which its job was queued again.
Charge charge_of_earlier(const JobStatus& attempt);
Charge charge_of(const PastJob& job);

/// What was used, of what was set aside.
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
  DROVER_FIELDS(ended, failed, core_hours, gpu_hours, starts, waited, max_wait, cpu, memory, time)

  UsageTotals& operator+=(const UsageTotals& more);
  [[nodiscard]] std::optional<Duration> mean_wait() const {
    return starts > 0 ? std::optional(waited / static_cast<int64_t>(starts)) : std::nullopt;
  }
};

/// The totals in which a moment counts, or null if it does not, and until when that stays so.
struct Bucket {
  UsageTotals* totals = nullptr;
  Time end;
};

/// Hours count in the bucket that they fell in, a wait in that of its start, and all else in that
/// of the job's end.
void spread(const Charge& charge, const std::function<Bucket(Time)>& bucket_at);

/// Answered by UsageSums.
struct SumUsage {
  std::vector<Credential> by;
  Time since;
  Time until = kNever;
  /// Where each period but the first begins, in order. With none, all is one period.
  std::vector<Time> period_starts;
  std::optional<std::string> user;
  DROVER_FIELDS(by, since, until, period_starts, user)
};

struct UsageSums {
  struct Row {
    uint32_t period = 0;
    std::vector<std::string> names;  ///< One for each kind of credential that was asked for.
    UsageTotals totals;
    DROVER_FIELDS(period, names, totals)
  };
  std::vector<Row> rows;  ///< In order of period and names.
  DROVER_FIELDS(rows)
};

}  // namespace drover
