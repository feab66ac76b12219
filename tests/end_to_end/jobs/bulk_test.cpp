#include <fmt/format.h>

#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("lines that are alike keep their order, names, arguments and variables") {
  const Cluster cluster;
  std::string lines;
  for (int i = 1; i <= 6; ++i) {
    lines += fmt::format(
        R"({{"command":["sh","-c","echo $0 $OWN $KEPT $DROVER_CORES","a{0}"],"name":"n{0}","cores":{1},"env":{{"OWN":"v{0}"}}}})"
        "\n",
        i, 1 + (i % 2));
  }
  cluster.write("jobs", lines);
  CHECK(parse_list(cluster.ok("drover submit --dry-run --json --from jobs")).at(4).at("name") ==
        "n5");
  CHECK(cluster.ok("OWN=old KEPT=k drover submit --hold --from jobs | xargs") == "1 2 3 4 5 6");
  CHECK(cluster.ok("qstat -f -1 | grep -Eo ',(OWN|KEPT)=[^,]*' | xargs") ==
        ",KEPT=k ,OWN=v1 ,KEPT=k ,OWN=v2 ,KEPT=k ,OWN=v3 ,KEPT=k ,OWN=v4 ,KEPT=k ,OWN=v5 ,KEPT=k "
        ",OWN=v6");
  cluster.ok("drover cancel 1 2; drover down; drover up; drover release 3 4 5 6");
  CHECK(cluster.ok("drover wait 3 4 5 6 > /dev/null; cat n3-3.out n4-4.out n5-5.out n6-6.out") ==
        "a3 v3 k 2\na4 v4 k 1\na5 v5 k 2\na6 v6 k 1");
}

TEST_CASE("lines that each set a variable share the inherited ones") {
  const Cluster cluster;
  // With the whole environment for each, these would take twice the limit on a request.
  cluster.ok(R"(seq 5000 | sed 's/.*/{"command":["true"],"env":{"N":"&"}}/' > jobs)");
  CHECK(cluster.ok("LONG=$(printf %100000s) drover submit --hold --from jobs | tail -1") == "5000");
  CHECK_THAT(cluster.ok("qstat -f -1 4321"), Contains(",N=4321,") && Contains(",LONG= "));
}

TEST_CASE("each of the lines that are alike counts against a queue's limit") {
  const Cluster cluster("[queues.batch]\nmax_jobs = 5");
  cluster.ok(R"(yes '{"command":["true"],"array":"1-2"}' | head -3 > jobs)");
  CHECK_THAT(cluster.refused("drover submit --hold --from jobs"), Contains("cannot take 6 more"));
  cluster.ok(R"(sed -i '$s/.*/{"command":["true"],"name":"last","cores":999}/' jobs)");
  CHECK_THAT(cluster.refused("drover submit --from jobs"), Contains("job 3 of 3 ('last')"));
}

TEST_CASE("a change to many jobs reaches each, and names each that refuses") {
  const Cluster cluster("scheduling = false");
  cluster.ok(R"(yes '{"command":["true"]}' | head -1200 | drover submit --from -)");
  cluster.ok("drover cancel 700; drover hold --all");
  CHECK(cluster.ok("qselect -s H | wc -l") == "1199");
  const Ran cancel = cluster.sh("drover cancel $(seq 2 1201)");
  CHECK(cancel.status == 1);
  CHECK_THAT(cancel.err, Contains("job 700 ") && Contains("job 1201"));
  CHECK(std::ranges::count(cancel.err, '\n') == 2);
  CHECK(cluster.ok("qselect -s H") == pbs_id("1"));
}

}  // namespace drover::test
