#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("each index of an array runs once") {
  const Cluster cluster;
  cluster.ok(
      "drover submit --name a --array 20,0-9:4,8 -- sh -c 'echo $DROVER_ARRAY_INDEX "
      "$DROVER_JOB_ID'");
  CHECK(cluster.ended("1").at("array_size") == "4");
  CHECK(cluster.ok("cat a-1-{0,4,8,20}.out") == "0 1[0]\n4 1[4]\n8 1[8]\n20 1[20]");
  CHECK(parse_list(cluster.ok("drover jobs --all --members --json")).size() == 4);
  CHECK_THAT(cluster.refused("drover why '1[5]'"), Contains("there is no job 1[5]"));
}

TEST_CASE("members that share an output file all keep their lines") {
  const Cluster cluster;
  cluster.ok(
      "drover submit --array 1-20 --output all -- sh -c 'echo $DROVER_ARRAY_INDEX' && drover wait "
      "1");
  CHECK(cluster.ok("sort -n all") == cluster.ok("seq 20"));
}

TEST_CASE("an array keeps to its running limit") {
  const Cluster cluster;
  cluster.ok("drover submit --array 1-5%2 --time 1h -- await go && drover run -- true");
  CHECK_THAT(cluster.job("1").at("members"),
             Contains(R"("queued":3)") && Contains(R"("running":2)"));
  const std::string why = cluster.ok("drover why '1[5]'");
  CHECK_THAT(why, Contains("may run 2 members at a time") && Contains("behind 2 queued jobs"));
  CHECK_THAT(why, Contains("in 2h") || Contains("in 1h5"));
  cluster.write("go", "");
  cluster.ok("drover wait 1");
}

TEST_CASE("an array fails if a member does") {
  const Cluster cluster;
  cluster.ok("drover submit --array 1-6 -- sh -c '[ $DROVER_ARRAY_INDEX != 4 ] || exit 9'");
  const Fields array = cluster.ended("1");
  CHECK(array.at("state") == "failed");
  CHECK(array.at("exit_code") == "9");
  CHECK_THAT(array.at("detail"),
             EndsWith("1 failed and 0 were cancelled; member 4 exited with code 9"));
  CHECK(parse_list(cluster.ok("drover jobs --state failed --members --json")).at(0).at("id") ==
        "1[4]");
}

TEST_CASE("members are held and released and cancelled one by one") {
  const Cluster cluster;
  cluster.ok("drover submit --array 1-4 --hold -- true");
  cluster.ok("drover release '1[3]' && drover wait '1[3]' && drover cancel '1[2]'");
  CHECK(cluster.state("1[1]") == "held");
  cluster.ok("drover down && drover up && drover release 1");
  CHECK_THAT(cluster.ended("1").at("members"),
             Contains(R"("succeeded":3)") && Contains(R"("cancelled":1)"));
  CHECK(cluster.job("1[3]").at("attempts") == "1");
}

TEST_CASE("a million members take one record") {
  const Cluster cluster;
  cluster.ok("drover submit --array 1-1000000 --output /dev/null -- await never");
  REQUIRE(cluster.reaches("1[4]", "running"));
  cluster.ok("drover hold '1[999999]'");
  CHECK(cluster.state("1[1000000]") == "queued");
  cluster.ok("drover cancel 1");
  CHECK(cluster.ended("1[500000]").at("state") == "cancelled");
  CHECK_THAT(cluster.ended("1").at("members"), Contains(R"("cancelled":1000000)"));
  CHECK(std::stoi(cluster.ok(R"(du -sk "$DROVER_DIR/store")")) < 1024);
}

TEST_CASE("every command takes a member's own number") {
  const Cluster cluster;
  cluster.write("job.sh", "#!/bin/sh\n#SBATCH --hold\necho $SLURM_JOB_ID\n");
  cluster.write("jobs", R"({"script": "job.sh", "array": "5,7,9"})"
                        "\n"
                        R"({"script": "job.sh", "array": "1-2"})");
  CHECK(cluster.ok("drover submit --from jobs | xargs") == "1 2");
  CHECK(cluster.ok("drover submit --after-ok 4 -- true") == "8");
  cluster.ok("drover down && drover up");

  CHECK(cluster.job("4").at("id") == "1[7]");
  CHECK(cluster.job("7").at("id") == "2[2]");
  CHECK_THAT(cluster.ok("drover why 3"), Contains("Job 1[5]"));
  CHECK_THAT(cluster.refused("drover alter --time 1h 3"), Contains("name job 1"));
  cluster.ok("drover cancel 3 && drover release 4 && drover wait 4 8");
  CHECK(cluster.state("1[5]") == "cancelled");
  CHECK(cluster.state("1[9]") == "held");
  CHECK(cluster.ok("drover logs 4") == "4");
  CHECK_THAT(cluster.refused("drover wait 9"), Contains("there is no job 9"));
}

}  // namespace drover::test
