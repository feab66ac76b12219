#pragma once

#include <map>
#include <string>
#include <vector>

#include "planner/planner.hpp"

namespace drover::test {

using namespace std::chrono_literals;

/// A pass's decisions as text: orders such as "3:requeue", and then starts such as "5@ab", which
/// means that job 5 starts on nodes a and b.
using Actions = std::vector<std::string>;

Demand demand(uint64_t job, uint32_t cores, Duration time_limit, uint32_t nodes = 1,
              const std::string& user = "ann");
Actions actions_of(const Decisions& decisions);

/// A planner with a clock. Its nodes are named a, b, c and so on, and have these numbers of cores.
/// `configuration` is the text of a drover.toml.
class PlannerFixture {
 public:
  explicit PlannerFixture(const std::vector<uint32_t>& cores,
                          const std::string& configuration = "");

  void set_demand(Demand job);
  Actions plan();
  /// Ends one of the job's attempts.
  void end(uint64_t job, std::optional<Duration> ran = {});
  void confirm_suspension(uint64_t job);

  Planner planner;
  Time now{std::chrono::years(57)};
  Time wake;

 private:
  std::multimap<uint64_t, AllocationId> running_;
};

Policy policy_of(const std::string& configuration);

}  // namespace drover::test
