#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("an operator's release leaves the owner's hold, and the owner's leaves the operator's") {
  NEEDS_SITE();
  const Site site(1);
  const auto as_olga = [&](const std::string& command) {
    return site.sh(site.at("head", "olga", command));
  };
  site.as_ann("drover submit --hold -- true && drover submit --hold --array 1-2 -- true");
  site.as_ann("drover release '2[1]' && drover wait '2[1]'");

  const Ran released = as_olga("drover hold 1 2 && qhold 1 && qrls 1 && drover release 2");
  CHECK(released.status == 0);
  CHECK_THAT(released.err, Contains("its owner's hold"));
  CHECK(site.job("1").at("state") == "held");
  CHECK(site.job("2[2]").at("state") == "held");

  REQUIRE(as_olga("qhold -h os 1").status == 0);
  CHECK_THAT(site.as_ann("qstat -f 1"), Contains("Hold_Types = uos"));
  CHECK_THAT(site.as_ann("drover release 1 2>&1"), Contains("an operator has put job 1 on hold"));
  CHECK_THAT(site.refused(site.at("login", "ann", "qrls -h s 1")), Contains("operator"));
  REQUIRE(as_olga("qrls -h o 1").status == 0);
  CHECK_THAT(site.as_ann("qstat -f 1"), Contains("Hold_Types = s"));
  REQUIRE(as_olga("qrls -h s 1").status == 0);
  CHECK(site.ended("1").at("state") == "succeeded");

  // If the job has no operator's hold, an operator's release ends the owner's hold.
  REQUIRE(as_olga("drover release 2").status == 0);
  CHECK(site.ended("2").at("state") == "succeeded");
}

TEST_CASE("an owner who is an operator too releases one kind of hold at a time") {
  const Cluster cluster;
  cluster.ok("drover submit --hold -- true && qhold -h o 1 && drover release 1");
  CHECK(cluster.job("1").at("holds") == R"(["operator"])");
  CHECK_THAT(cluster.refused("qrls 1"), Contains("operator"));
  cluster.ok("drover release 1 && drover wait 1");
}

TEST_CASE("a running member of a held array is held if it has to run again") {
  const Cluster cluster;
  cluster.ok("drover submit --array 1 --retries 1 -- sh -c 'await go; [ $DROVER_ATTEMPT = 2 ]'");
  REQUIRE(cluster.reaches("1[1]", "running"));
  cluster.ok("drover hold 1 && touch go");
  CHECK(cluster.reaches("1[1]", "held"));
  cluster.ok("drover release 1 && drover wait 1");
}

}  // namespace drover::test
