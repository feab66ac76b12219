#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("qsub and bsub wait for a day of the month that has passed") {
  const Cluster cluster;
  cluster.ok(R"(echo true | qsub -a $(date -d '2 days ago' +%d%H%M)
    bsub -b $(date -d '2 days ago' +%d:%H:%M) true)");
  CHECK(cluster.state("1") == "waiting");
  CHECK(cluster.state("2") == "waiting");
}

}  // namespace drover::test
