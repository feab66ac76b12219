#include <fmt/format.h>

#include "tests/support/site.hpp"

namespace drover::test {
namespace {

/// A job that records each of its starts in the file NAME.starts.
std::string counted_job(const std::string& name, const std::string& options = "") {
  return fmt::format("drover submit {1} -- sh -c 'echo >> {0}.starts; await {0}.go'", name,
                     options);
}

}  // namespace

TEST_CASE("a restored server starts nothing unreviewed, and lets jobs that it never knew finish") {
  const Cluster cluster;
  cluster.ok(counted_job("through") + " && " + counted_job("finished") + " && " +
             counted_job("since", "--hold"));
  REQUIRE(eventually(
      [&] { return cluster.exists("through.starts") && cluster.exists("finished.starts"); }));
  const std::string cursor = cluster.ok("drover events | tail -1 | cut -d' ' -f1");
  CHECK_THAT(cluster.ok("drover backup saved"), Contains("3 live jobs"));
  cluster.ok("touch finished.go && drover wait 2 && drover release 3 && " +
             counted_job("unknown", "--cores 2"));
  REQUIRE(eventually(
      [&] { return cluster.exists("since.starts") && cluster.exists("unknown.starts"); }));

  CHECK_THAT(cluster.refused("drover restore saved"), Contains("drover down"));
  CHECK_THAT(cluster.ok(R"(drover down && rm -r "$DROVER_DIR/store" && drover restore saved)"),
             Contains("The next job will be 1000004"));
  cluster.ok("drover up");
  REQUIRE(cluster.reaches("2", "queued"));
  CHECK(cluster.ok("drover submit -- true") == "1000004");
  cluster.ok("drover config reset --all && drover down && drover up");
  CHECK(parse_object(cluster.ok("drover status --json")).at("cores_used") == "4");
  CHECK_THAT(cluster.ok("drover why 2"), Contains("drover review"));
  CHECK_THAT(cluster.refused("qrun 2"), Contains("drover review"));
  CHECK_THAT(cluster.refused("drover events --after " + cursor), Contains("lost with a store"));

  const Fields review = parse_object(cluster.ok("drover review --json"));
  CHECK(parse_list(review.at("might_run_again")).size() == 2);
  CHECK(parse_list(review.at("unknown_running")).size() == 2);
  CHECK_THAT(cluster.refused("drover review --accept 0"), Contains("not the code"));
  cluster.ok("drover cancel 2 && drover review --accept " + review.at("code"));
  CHECK_THAT(cluster.ok("drover why 1000004"), Contains("queued") && !Contains("about to start"));

  cluster.ok(
      "touch unknown.go && drover wait 1000004 && touch through.go since.go && drover wait 1");
  CHECK(eventually([&] {
    return cluster.ok("drover audit | grep -c 'after the backup, exited with code 0' || true") ==
           "2";
  }));
  CHECK(cluster.ok("cat *.starts | wc -l") == "4");
  CHECK(cluster.state("3") == "held");
}

TEST_CASE("a job that is seen running after a restoration is held") {
  const Cluster cluster;
  cluster.ok(counted_job("first", "--cores 4") + " && " + counted_job("member", "--array 1-6") +
             " && drover backup saved");
  cluster.ok("touch first.go");
  REQUIRE(cluster.comes_to_hold("member.starts", "\n\n\n\n"));
  cluster.ok("drover down && drover restore saved && drover up");
  CHECK(cluster.reaches("2[4]", "held"));
  CHECK(cluster.state("2[5]") == "queued");
}

TEST_CASE("a backup brings a cluster back in an empty folder, with its hosts' keys") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann("drover submit --hold -- true");
  site.ok("mkdir -m 777 backups");
  site.ok(site.at("head", "drover", "drover backup backups/one"));
  site.as_ann(counted_job("late"));
  REQUIRE(site.appears("late.starts"));
  site.ok(site.at("head", "drover",
                  "drover down && drover up && drover down && rm -r /var/lib/drover/* && export "
                  "DROVER_DIR=/var/lib/drover && drover restore backups/one && drover up"));
  REQUIRE(site.node_reaches("n1", "up"));
  CHECK(site.node("n1").at("cores_used") == "1");
  const std::string code = parse_object(site.as_ann("drover review --json")).at("code");
  CHECK_THAT(site.refused(site.at("login", "ann", "drover review --accept " + code)),
             Contains("only an operator"));
  site.ok(site.at("head", "olga", "drover review --accept " + code));
  site.as_ann("drover release 1 && drover wait 1 && touch late.go");
}

TEST_CASE("check finds damage, says what can be saved, and changes nothing") {
  const Cluster cluster;
  cluster.ok(
      R"(for i in $(seq 500); do echo "{\"command\":[\"echo\",\"$(echo $i | sha512sum)\"],\"hold\":true}"; done | drover submit --from -)");
  CHECK_THAT(cluster.ok("drover check && drover backup saved && drover check saved"),
             Contains("whole, with 500 live jobs"));
  CHECK_THAT(cluster.refused("drover backup saved"), Contains("exists already"));
  CHECK_THAT(cluster.refused("drover check ."), Contains("not a backup"));

  const std::string damage =
      GENERATE(R"(printf damage | dd of=$(ls -S *.sst | head -1) bs=1 seek=20000 conv=notrunc)",
               "rm $(ls -S *.sst | head -1)", "truncate -s 60 MANIFEST-*");
  cluster.ok("cd saved/store && " + damage);
  const std::string listing =
      R"(drover down > /dev/null; ls -l --full-time saved/store "$DROVER_DIR/store")";
  const std::string before = cluster.ok(listing);
  const Ran checked = cluster.sh("drover check saved");
  CHECK(checked.status == 1);
  CHECK_THAT(checked.out, Contains("damaged") && Contains("would save"));
  CHECK_THAT(cluster.refused("drover restore saved"), Contains("nothing was changed"));
  CHECK(cluster.ok(listing) == before);
}

TEST_CASE("a backup of one cluster does not replace another's store") {
  const Cluster one;
  const Cluster other;
  one.ok("drover backup saved");
  other.ok("drover down");
  CHECK_THAT(other.refused("drover restore " + (one.work() / "saved").string()),
             Contains("another cluster"));
}

TEST_CASE("a store of format 1 opens whole") {
  const Sandbox box;
  box.ok(
      fmt::format(R"(mkdir -m 700 "$DROVER_DIR" && cp -r {}/fixtures/format-1/store "$DROVER_DIR")",
                  DROVER_TEST_SOURCES));
  box.write(box.cluster() / "drover.toml", "history = \"36500d\"\n");
  CHECK_THAT(box.ok("drover check"), Contains("whole, with 4 live jobs and 3 ended jobs"));
  box.ok("drover up");
  CHECK(box.ok("drover jobs --all --members | awk 'NR > 1 { print $1, $2, $5 }' | xargs") ==
        "1 good succeeded 2 bad failed 3 dropped cancelled 4[1] sweep succeeded 4[2] sweep held "
        "4[3] sweep held "
        "5 merge waiting 6 later waiting 7 torque held");
  CHECK(box.job("2").at("exit_code") == "3");
  CHECK_THAT(box.ok("qstat -f 7"), Contains("Resource_List.walltime = 00:10:00"));
  CHECK_THAT(box.ok("drover config --only queues.batch.max_time"), Contains("4h"));
  CHECK_THAT(box.ok("drover reservations"), Contains("course"));
  CHECK_THAT(box.ok("drover events"), Contains("succeeded"));
  CHECK_THAT(box.ok("drover audit"), Contains("make reservation course"));
  CHECK(box.ok("drover submit --hold -- true") == "8");
}

TEST_CASE("a server whose store is gone does not start an empty one") {
  const Cluster cluster;
  cluster.ok(R"(drover submit --hold -- true && drover down && mv "$DROVER_DIR/store" away)");
  CHECK_THAT(cluster.refused("drover up"), Contains("is gone") && Contains("drover restore"));
  cluster.ok(R"(mv away "$DROVER_DIR/store" && drover up)");
  CHECK(cluster.state("1") == "held");
}

TEST_CASE("a backup without its keys is not called whole") {
  const Cluster cluster;
  CHECK_THAT(cluster.refused(R"(drover backup "$DROVER_DIR/store/in")"),
             Contains("inside the store"));
  cluster.ok("drover backup saved && rm saved/keys/server.key");
  const Ran checked = cluster.sh("drover check saved");
  CHECK(checked.status == 1);
  CHECK_THAT(checked.out, Contains("server.key"));
  CHECK_THAT(cluster.refused("DROVER_DIR=$PWD/new drover restore saved"),
             Contains("nothing was changed"));
}

}  // namespace drover::test
