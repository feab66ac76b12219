#pragma once

#include <optional>

#include "agent/posix/job_start.hpp"
#include "os/host.hpp"

namespace drover {

/// One attempt under its supervisor: its limits, its stopping, and the sum of what it used.
///
/// The supervisor is a subreaper, so the job's processes are exactly its descendants, and the job
/// is over when it has no child left.
class RunningJob {
 public:
  RunningJob(const LaunchOrder& order, const JobStart& start, pid_t first_process);

  /// Reaps processes and acts on deadlines. Returns the result once every process is gone.
  std::optional<AttemptResult> advance();
  [[nodiscard]] os::SteadyTime next_deadline() const;

  void cancel(std::optional<Duration> grace);

 private:
  bool reap();
  void sample();
  void exceed(Reason reason, const std::string& detail);
  void terminate(Duration grace);
  [[nodiscard]] AttemptResult result() const;

  const LaunchOrder* order_;
  const JobStart* start_;
  pid_t first_process_;
  Time started_ = os::now();
  os::SteadyTime steady_start_ = os::steady_now();

  os::SteadyTime limit_at_ = os::SteadyTime::max();
  os::SteadyTime sample_at_;
  os::SteadyTime term_at_ = os::SteadyTime::max();
  os::SteadyTime kill_at_ = os::SteadyTime::max();

  std::optional<int> wait_status_;
  std::optional<Outcome> stopped_for_;
  Usage usage_;
};

}  // namespace drover
