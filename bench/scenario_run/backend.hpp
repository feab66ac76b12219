#pragma once

#include <memory>

#include "bench/harness/cluster_under_test.hpp"
#include "bench/harness/measurement.hpp"
#include "bench/scenario_run/results.hpp"
#include "bench/scenario_run/scenario.hpp"

namespace drover::bench {

/// One submission: when it was due, how many jobs it has, and the number that its first job got.
struct Batch {
  Seconds due{};
  uint32_t jobs = 0;
  JobNumber first{};
};

/// The cluster on which a scenario runs, real or simulated. Times are on the clock given to
/// begin().
class Backend {
 public:
  struct Acceptance {
    uint32_t ticket = 0;
    JobNumber first{};
  };

  virtual ~Backend() = default;

  virtual ClusterUnderTest& target() = 0;
  virtual void begin(const Stopwatch& clock) = 0;
  /// Lets jobs start, if this kind of cluster can hold them back. Returns the time from which they
  /// could.
  virtual Seconds open_nodes() = 0;
  virtual Result<> submit(uint32_t ticket, const std::string& user, Submit submit) = 0;
  /// Does any work that is due, and waits for answers until the deadline at most. Returns the
  /// submissions that were accepted. A refused submission is an error.
  virtual Result<std::vector<Acceptance>> advance(os::SteadyTime deadline) = 0;
  [[nodiscard]] virtual uint64_t jobs_ended() const = 0;
  virtual void describe(ScenarioResults::TimelinePoint& point) const = 0;
  /// Fails unless every job ended exactly once. Adds the start latencies to the results, and any
  /// figures that only this kind of cluster has.
  virtual Result<> verify(const std::vector<Batch>& batches, ScenarioResults& results) = 0;
};

/// Uses the cluster in DROVER_DIR. The scenario's remaining jobs are cancelled on destruction.
Result<std::unique_ptr<Backend>> real_backend(const os::Path& scratch_parent);

Result<std::unique_ptr<Backend>> simulated_backend(const os::Path& scratch_parent,
                                                   const Simulation& simulation, uint32_t jobs);

}  // namespace drover::bench
