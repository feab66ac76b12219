#pragma once

#include <memory>

#include "bench/harness/cluster_under_test.hpp"
#include "bench/harness/measurement.hpp"
#include "bench/scenario_run/results.hpp"
#include "bench/scenario_run/scenario.hpp"

namespace drover::bench {

/// A submission, as the one who sent it saw it.
struct Batch {
  Seconds due{};
  uint32_t jobs = 0;
  JobNumber first{};
};

/// The cluster on which a scenario runs. Times are on the clock that begin() is given.
class Backend {
 public:
  struct Acceptance {
    uint32_t ticket = 0;
    JobNumber first{};
  };

  virtual ~Backend() = default;

  virtual ClusterUnderTest& target() = 0;
  virtual void begin(const Stopwatch& clock) = 0;
  /// Lets jobs start, where they can be kept from it. Returns since when they could.
  virtual Seconds open_nodes() = 0;
  virtual Result<> submit(uint32_t ticket, const std::string& user, Submit submit) = 0;
  /// Does what is due, and waits for news until the deadline at most. A refusal is a failure.
  virtual Result<std::vector<Acceptance>> advance(os::SteadyTime deadline) = 0;
  [[nodiscard]] virtual uint64_t jobs_ended() const = 0;
  virtual void describe(ScenarioResults::TimelinePoint& point) const = 0;
  /// Fails unless every job ended exactly once. Adds the starts, and what else it knows.
  virtual Result<> verify(const std::vector<Batch>& batches, ScenarioResults& results) = 0;
};

/// The cluster in DROVER_DIR. What is left of the jobs sent to it is cancelled with this object.
Result<std::unique_ptr<Backend>> real_backend(const os::Path& scratch_parent);

Result<std::unique_ptr<Backend>> simulated_backend(const os::Path& scratch_parent,
                                                   const Simulation& simulation, uint32_t jobs);

}  // namespace drover::bench
