#include "core/model/common/resources.hpp"

#include <catch2/catch.hpp>

#include "core/base/limits.hpp"

namespace drover::test {

TEST_CASE("resource totals cannot wrap around") {
  const ResourceRequest request{.chunks = {{1U << 31U, {{"memory", uint64_t{1} << 33U}}}}};
  CHECK(request.total(kMemory).value() > limits::kAmount);
}

TEST_CASE("totals are divided among the nodes with memory going where the cores are") {
  const Footprint job = footprint_of(
      {.chunks = {{.count = 1, .amounts = {{"cores", 4}}}, {.count = 2, .amounts = {{"cores", 1}}}},
       .job_wide = {{"memory", 600}, {"scratch", 10}}});
  CHECK(job.parts.at(0).each == Resources{4, {400}, {{{"scratch", 4}}}});
  CHECK(job.parts.at(1).each == Resources{1, {100}, {{{"scratch", 4}}}});
}

}  // namespace drover::test
