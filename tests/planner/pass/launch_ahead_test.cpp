#include <catch2/catch.hpp>

#include "tests/planner/fixture.hpp"

namespace drover::test {
namespace {

/// One core, and an array whose members all run for the same time.
struct StreamOfJobs : PlannerFixture {
  explicit StreamOfJobs(const std::string& configuration = "", bool is_rerunnable = true)
      : PlannerFixture({1}, configuration) {
    planner.allow_launching_ahead();
    planner.update({{.name = "a",
                     .capacity = {1, mebibytes(8)},
                     .state = NodeState::up,
                     .facts = {.revision = 1}}},
                   now);
    Demand array = demand(1, 1, 1h);
    array.needs.is_rerunnable = is_rerunnable;
    array.starts = 1000;
    set_demand(array);
    on_node = plan().size();
  }

  /// Ends this many members, one after another. Returns the starts that followed the last.
  Actions run(int members, Duration each) {
    Actions starts;
    for (; members > 0; --members) {
      now += each;
      end(1, each);
      starts = plan();
      on_node += starts.size() - 1;
    }
    return starts;
  }

  size_t on_node = 0;
};

}  // namespace

TEST_CASE("after four short jobs, enough are launched ahead to last for an eighth of the bound") {
  StreamOfJobs stream;
  stream.run(3, 10ms);
  CHECK(stream.on_node == 1);
  stream.run(1, 10ms);
  CHECK(stream.on_node == 1 + 4);
  stream.run(50, 10ms);
  CHECK(stream.on_node == 1 + 4);
}

TEST_CASE("no job is launched ahead if it is long or not rerunnable, or if that is turned off") {
  const auto [configuration, is_rerunnable, each] = GENERATE(table<std::string, bool, Duration>(
      {{"", true, 200ms}, {"", false, 10ms}, {"launch_ahead = 'off'", true, 10ms}}));
  StreamOfJobs stream(configuration, is_rerunnable);
  stream.run(20, each);
  CHECK(stream.on_node == 1);
}

TEST_CASE("a job of higher priority waits only for the launches that are already out") {
  StreamOfJobs stream;
  stream.run(10, 10ms);
  Demand urgent = demand(2, 1, 1h, 1, "bob");
  urgent.needs.boost = 1000;
  stream.set_demand(urgent);
  CHECK(stream.plan().empty());
  CHECK(stream.run(5, 10ms) == Actions{"2@a"});
}

}  // namespace drover::test
