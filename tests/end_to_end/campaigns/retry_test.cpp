#include <fmt/format.h>

#include <csignal>

#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

/// Holds as many megabytes as its line says, until it is killed or has been given room for them.
constexpr const char* kHog = R"(
megabytes=$(drover jobs --json "$DROVER_JOB_ID" | jq '.[0].memory / 1048576 | floor')
[ $megabytes -gt $line ] || head -c ${line}M /dev/zero | tail -c ${line}M | sleep 600
)";

}  // namespace

TEST_CASE("a retry runs only what failed, as it was submitted") {
  const Cluster cluster;
  cluster.write("job.sh", R"(echo $line $WORD >> ran; [ $((line % 5)) != 0 ] || [ -e mended ])");
  cluster.ok("seq 10 | WORD=first drover submit --each-line - job.sh; ! drover wait 1");
  cluster.ok("rm job.sh ran; touch mended; drover down && drover up");
  CHECK(parse_object(cluster.ok("WORD=second drover retry --json 1")).at("retried") == "2");
  cluster.ok("drover wait 1");
  CHECK(cluster.ok("sort -n ran") == "5 first\n10 first");
  CHECK_THAT(cluster.ok("drover why 1"), Contains("2 succeeded on a retry"));
  CHECK_THAT(cluster.refused("drover retry 1"), Contains("nothing there has failed"));
  CHECK(cluster.ok("drover report --json | jq -c 'map([.jobs, .failed])'") == "[[10,0]]");
}

TEST_CASE("a retry brings back what was skipped, and survives a crash") {
  const Cluster cluster;
  cluster.write("rows", "a\nb\nc\n");
  cluster.write("p.jsonl", R"(
{"step":"one","each_line":"rows","command":["sh","-c","[ $line != b ] || { [ -e mended ] && await go; }"]}
{"step":"two","each_line":"rows","command":["sh","-c","echo two $line >> ran"],"after_ok":"one:each"}
{"step":"end","command":["sh","-c","echo end >> ran"],"after_ok":"two"}
)");
  cluster.ok("drover submit --campaign c --from p.jsonl; ! drover wait --campaign c");
  CHECK(cluster.job("3").at("reason") == "dependency");
  const Fields counts = parse_object(cluster.ok("touch mended; drover retry --json 1"));
  CHECK(counts.at("retried") == "1");
  CHECK(counts.at("restored") == "2");
  cluster.kill("server", SIGKILL);
  cluster.ok("drover up");
  CHECK(cluster.state("2[2]") == "waiting");
  CHECK(cluster.state("3") == "waiting");
  cluster.ok("touch go; drover wait --campaign c");
  CHECK(cluster.ok("sort ran") == "end\ntwo a\ntwo b\ntwo c");
}

TEST_CASE("wait goes on for a job that is retried while it waits for another") {
  const Cluster cluster;
  cluster.ok(
      R"(drover submit -- sh -c '[ $DROVER_ATTEMPT = 2 ] && await second'; drover submit -- await first)");
  REQUIRE(cluster.reaches("1", "failed"));
  cluster.ok(
      "drover wait 1 2 & drover why 2; drover retry 1; touch first; drover wait 2; drover why 1; "
      "touch second; wait $!");
}

TEST_CASE("a job stays skipped while another of its parents has still failed") {
  const Cluster cluster;
  cluster.ok(
      "drover submit -- test -e a; drover submit -- test -e b; drover submit --after-ok 1,2 -- "
      "true; ! drover wait 3");
  CHECK_THAT(cluster.refused("drover retry 3"), Contains("was skipped") && Contains("to succeed"));
  cluster.ok("touch a b; drover retry 1 && drover wait 1");
  CHECK(cluster.state("3") == "cancelled");
  cluster.ok("drover retry 2 && drover wait 3");
}

TEST_CASE("a retry gives more memory to only those that ran out") {
  const Cluster cluster;
  cluster.write("job.sh", fmt::format("[ $line != 0 ] || exit 3\n{}", kHog));
  cluster.ok(
      R"(printf '1\n150\n0\n' | drover submit --each-line - --mem 100M job.sh; ! drover wait 1)");
  CHECK_THAT(cluster.ok("drover why 1"),
             Contains("1 out of memory") && Contains("1 exit 3") && Contains("--mem 256M"));
  cluster.ok("drover retry 1 --reason memory_limit --mem 2x && drover wait '1[2]'");
  CHECK(cluster.job("1[2]").at("memory") == std::to_string(200 << 20));
  CHECK(cluster.job("1[3]").at("attempts") == "1");
  CHECK(
      cluster.ok(
          "drover retry 1 >&2 && ! drover wait 1; drover jobs --json '1[3]' | jq '.[0].memory'") ==
      std::to_string(100 << 20));
}

TEST_CASE("memory grows by itself, up to what a node has") {
  const Sandbox box;
  box.write("job.sh", kHog);
  box.ok(
      R"(drover up --slots 1 --mem 250M; printf '150\n300\n' | drover submit --each-line - --mem 50M --retry-mem 2x job.sh)");
  const Fields grown = box.ended("1[1]");
  CHECK(grown.at("state") == "succeeded");
  CHECK(grown.at("memory") == std::to_string(200 << 20));
  const Fields capped = box.ended("1[2]");
  CHECK(capped.at("reason") == "memory_limit");
  CHECK(capped.at("memory") == std::to_string(250 << 20));
}

TEST_CASE("only the chosen failures are retried, after a delay") {
  const Cluster cluster;
  cluster.ok(
      R"(printf '75\n1\n' | drover submit --each-line - --retry-on 75 --retry-delay 0s -- sh -c 'exit $line')");
  CHECK(cluster.ended("1[1]").at("attempts") == "4");
  CHECK(cluster.ended("1[2]").at("attempts") == "1");
  cluster.ok("drover submit --retry-on 1 --retry-delay 1h -- false");
  REQUIRE(cluster.reaches("2", "waiting"));
  CHECK(cluster.job("2").at("attempts") == "1");
}

TEST_CASE("an ended job gives its script, and can be submitted again with changes") {
  const Cluster cluster;
  cluster.write("job.sh", "#!/bin/sh\necho $line $WORD $DROVER_CORES\n");
  cluster.ok(
      R"(printf 'a\nb\nc\n' | WORD=w drover submit --each-line - job.sh; drover wait 1; mv job.sh was)");
  cluster.ok("drover script 1 | cmp - was");
  CHECK(cluster.ok("drover resubmit --cores 2 '1[2-3]'") == "2");
  CHECK(cluster.ended("2").at("array_size") == "2");
  CHECK(cluster.ok("drover logs '2[3]'") == "c w 2");
}

TEST_CASE("tracejob does not give an earlier end the outcome of the latest") {
  const Cluster box;
  box.ok("drover submit -- false; drover wait 1; drover retry --hold 1 && drover cancel 1");
  CHECK(box.ok("tracejob -a 1 | grep -c 'cancelled by'") == "1");
  CHECK_THAT(box.ok("tracejob 1"), Contains("Job is failed (exited)"));
}

}  // namespace drover::test
