#pragma once

#include <optional>
#include <random>
#include <string>

#include "bench/scenario_run/scenario.hpp"
#include "core/protocol/client_protocol.hpp"
#include "planner/replay/workload.hpp"

namespace drover::bench {

/// Generates a scenario's submissions in the order in which they are due. The same scenario always
/// gives the same ones.
class Arrivals {
 public:
  struct Arrival {
    Seconds due{};
    std::string user;
    Submit submit;
  };

  static Result<Arrivals> of(const Scenario& scenario);

  [[nodiscard]] uint32_t jobs() const { return jobs_; }
  std::optional<Arrival> next();

 private:
  explicit Arrivals(const Scenario& scenario);

  Arrival draw();
  Arrival replay();
  [[nodiscard]] JobSpec job_of(uint32_t nodes, uint32_t cores, Duration limit, Duration run) const;

  Scenario scenario_;
  uint32_t jobs_;
  uint32_t jobs_given_ = 0;
  uint32_t submissions_given_ = 0;
  Seconds clock_{};
  std::mt19937_64 random_;
  std::discrete_distribution<size_t> kinds_;
  Submit model_;
  Workload log_;
};

/// The name of one of a scratch cluster's users.
std::string user_named(size_t number);

}  // namespace drover::bench
