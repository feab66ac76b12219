#include "tests/planner/fixture.hpp"

#include <catch2/catch.hpp>

#include "config/server/config.hpp"

namespace drover::test {

Demand demand(uint64_t job, uint32_t cores, Duration time_limit, uint32_t nodes,
              const std::string& user) {
  return {
      JobNumber{job}, {.user = user, .queue = "batch"}, {{{{nodes, {cores}}}}, time_limit}, {}, 1};
}

Actions actions_of(const Decisions& decisions) {
  Actions actions;
  for (const auto& [job, allocation, preemption] : decisions.orders) {
    constexpr std::array kEvictions = {"resume", "overtime", "requeue", "checkpoint"};
    actions.push_back(fmt::format(
        "{}:{}", value_of(job),
        preemption.is_suspended ? "suspend" : kEvictions.at(value_of(preemption.eviction))));
  }
  for (const Decisions::Start& start : decisions.starts) {
    std::string& text = actions.emplace_back(fmt::format("{}@", value_of(start.job)));
    for (const NodeShare& share : start.allocation.shares) {
      text += share.node;
    }
  }
  return actions;
}

Policy policy_of(const std::string& configuration) {
  const Result<ServerConfig> config = parse_config(configuration, "drover.toml");
  INFO((config ? "" : config.error().message));
  REQUIRE(config);
  return config->policy;
}

PlannerFixture::PlannerFixture(const std::vector<uint32_t>& cores, const std::string& configuration)
    : planner(policy_of(configuration), Epoch{1}) {
  for (size_t node = 0; node < cores.size(); ++node) {
    planner.update({{std::string(1, static_cast<char>('a' + node)),
                     {cores[node], mebibytes(8)},
                     NodeState::up}},
                   now);
  }
}

void PlannerFixture::set_demand(Demand job) {
  job.since = now;
  planner.set_demand(std::move(job), now);
}

Actions PlannerFixture::plan() {
  const Decisions decisions = planner.plan(now);
  for (const Decisions::Start& start : decisions.starts) {
    running_.emplace(value_of(start.job), start.allocation.id);
  }
  wake = decisions.wake;
  return actions_of(decisions);
}

void PlannerFixture::end(uint64_t job, std::optional<Duration> ran) {
  REQUIRE(running_.contains(job));
  planner.release({.allocation = running_.extract(job).mapped(), .ran = ran}, now);
}

void PlannerFixture::confirm_suspension(uint64_t job) {
  planner.on_suspended(running_.find(job)->second, now);
}

}  // namespace drover::test
