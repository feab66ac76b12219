#include "core/protocol/launch_templates.hpp"

#include <catch2/catch.hpp>

#include <chrono>

namespace drover::test {

TEST_CASE("a launch for an agent of 0.1.0 keeps only the placeholders that it knows") {
  const Environment environment{
      {{"A", "{host_ranges} {slot_runs} {end_time} {gpu_ids}{id}", true}, {"B", "{host_ranges}"}}};
  LaunchOrder order{.attempt = {{JobNumber{7}}, 1},
                    .node_role = {.shares = {{.node = "n1", .slots = 2},
                                             {.node = "n2", .slots = 2},
                                             {.node = "x", .slots = 1}},
                                  .time_limit = std::chrono::seconds(60),
                                  .started = Time(std::chrono::seconds(1000))},
                    .command = {.output = "/{{a}/{number}-{node}"},
                    .environment = pack(environment)};
  fill_for_old_agent(order);
  const Environment filled = order.environment.unpack().value();
  CHECK(filled.variables.at(0).value == "n[1-2],x 2(x2),1 1060 {id}");
  CHECK(filled.variables.at(1).value == "{host_ranges}");
  CHECK(order.command.output == "/{{a}/7-{node}");
}

}  // namespace drover::test
