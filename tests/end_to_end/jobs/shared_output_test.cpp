#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <string>

#include "tests/support/site.hpp"

namespace drover::test {
namespace {

/// Prints its index and attempt. The first attempt of member 1 then runs until it is stopped.
constexpr const char* kFirstAttemptHangs = R"(#!/bin/sh
echo $DROVER_ARRAY_INDEX.$DROVER_ATTEMPT
[ $DROVER_ARRAY_INDEX.$DROVER_ATTEMPT != 1.1 ] || { touch begun; await never; }
)";

/// The job's own lines in a file, sorted and on one line.
std::string lines_of(const Sandbox& box, const std::string& file) {
  return box.ok(fmt::format("grep -v ^drover: {} | sort | xargs", file));
}

}  // namespace

TEST_CASE("shared output: no line arrives twice, however often the server is killed") {
  const Cluster cluster;
  cluster.ok("drover submit --array 1-400 --output shared -- sh -c 'echo $DROVER_ARRAY_INDEX'");
  for (int lines = 20; lines < 400; lines += 20) {
    REQUIRE(eventually([&] { return std::ranges::count(cluster.read("shared"), '\n') >= lines; }));
    cluster.kill("server", SIGKILL);
    cluster.ok("drover up");
  }
  cluster.ok("drover wait 1");
  CHECK(cluster.ok("cat shared* | sort -n") == cluster.ok("seq 400"));
}

TEST_CASE("shared output: a file that one submission shares has that submission's lines") {
  const Cluster cluster;
  cluster.ok(R"(seq 100 | sed 's/.*/{"command": ["echo", "&"]}/' > jobs)");
  cluster.write("results.txt", "stale\n");
  for (int round = 0; round < 2; ++round) {
    cluster.ok("drover wait $(drover submit --from jobs --output results.txt)");
    CHECK(cluster.ok("sort -n results.txt") == cluster.ok("seq 100"));
  }
  for (const std::string run : {"first", "second"}) {
    cluster.ok("drover run --array 1-9 --output all -- echo " + run);
    CHECK(cluster.ok("uniq -c all | xargs") == "9 " + run);
  }
  CHECK_THAT(cluster.refused("drover logs 201 >/dev/null"), Contains("has been replaced"));
  CHECK(cluster.ok("drover logs 202 | grep -c second") == "9");

  cluster.ok(
      "echo 'echo one' > one; echo 'echo two' > two; drover run --chain --output both one two");
  CHECK(cluster.read("both") == "one\ntwo\n");
}

TEST_CASE(
    "shared output: an earlier submission that is still under way writes beside the shared file") {
  const Cluster cluster;
  cluster.ok(
      "drover submit --array 1-2%1 --output all -- sh -c 'echo old; touch begun; await go; echo "
      "old'; await begun");
  cluster.ok("drover run --array 1-2 --output all -- echo new; touch go; drover wait 1");
  CHECK(cluster.read("all") == "new\nnew\n");
  CHECK(cluster.read("all.job-1") == "old\nold\nold\nold\n");
}

TEST_CASE(
    "shared output: an earlier submission that starts late leaves the later one's output alone") {
  const Cluster cluster;
  cluster.ok("drover submit --hold --array 1-2 --output r -- echo old");
  cluster.ok("drover wait $(drover submit --array 1-2 --output r -- echo new)");
  cluster.ok("drover release 1 && drover wait 1");
  CHECK(cluster.read("r") == "new\nnew\n");
  CHECK(cluster.read("r.job-1") == "old\nold\n");
  CHECK(cluster.ok("drover logs 1") == "==> 1[1] <==\nold\n==> 1[2] <==\nold");
}

TEST_CASE("shared output: a job does not mix its output with that of another which still runs") {
  const Cluster cluster;
  const bool is_array = GENERATE(false, true);
  cluster.ok(
      fmt::format("drover submit {} --output r -- sh -c 'echo a; touch begun; await go; echo b'",
                  is_array ? "--array 1-2%1" : ""));
  cluster.ok("await begun");
  cluster.ok(
      "drover wait $(drover submit --output r --error ./r -- sh -c 'echo new; echo error >&2')");
  cluster.ok("touch go && drover wait 1");
  CHECK(cluster.read("r") == "new\nerror\n");
  CHECK(cluster.read(is_array ? "r.job-1" : "r.before-job-2") ==
        (is_array ? "a\nb\na\nb\n" : "a\nb\n"));
  CHECK(cluster.ok(is_array ? "drover logs '1[2]'" : "drover logs 1") == "a\nb");
}

TEST_CASE("shared output: a later submission keeps the lines of one that still runs") {
  const Cluster cluster;
  cluster.ok(
      "drover submit --array 1-2%1 --output r -- sh -c 'echo old$DROVER_ARRAY_INDEX; [ "
      "$DROVER_ARRAY_INDEX = 1 ] || { touch begun; await go; }'; await begun");
  cluster.ok("drover run --array 1-2 --output r -- echo new; touch go; drover wait 1");
  CHECK(cluster.read("r") == "new\nnew\n");
  CHECK(cluster.read("r.job-1") == "old1\nold2\n");
  CHECK(cluster.ok("drover logs '1[1]'") == "old1");
}

TEST_CASE("shared output: an attempt that is requeued adds no lines") {
  const std::string requeue =
      GENERATE("drover requeue '1[1]'", "qrerun '1[1]'", "scontrol requeue 1_1",
               "drover hold 1 && drover requeue '1[1]' && drover release 1",
               "drover run --queue urgent --cores 4 -- true");
  INFO(requeue);
  const Cluster cluster(
      "[queues.batch]\nwhen_preempted = 'requeue'\n[queues.urgent]\npreempts = ['batch']\n");
  cluster.write("job", kFirstAttemptHangs);
  cluster.ok("drover submit --array 1-2%1 --output all job; await begun");
  // This also makes the helper remember the job as it was before the requeue.
  CHECK(cluster.ok("drover logs '1[1]'") == "1.1");
  cluster.ok(requeue + " && drover wait 1");
  CHECK(lines_of(cluster, "all") == "1.2 2.1");
  CHECK(lines_of(cluster, "all.job-1-1.1") == "1.1");
}

TEST_CASE("shared output: logs shows the lines of a member that waits to run again") {
  const Cluster cluster;
  cluster.write("job", kFirstAttemptHangs);
  cluster.ok("drover submit --array 1-2 --output all job; await begun; drover wait '1[2]'");
  cluster.ok("drover hold 1 && drover requeue '1[1]'");
  REQUIRE(cluster.reaches("1[1]", "held"));
  CHECK(cluster.ok("drover logs '1[1]'") == "1.1");
}

TEST_CASE("shared output: only the last attempt of a job that overruns adds its lines") {
  const Cluster cluster("[queues.batch]\noverrun_cap = 2");
  cluster.ok(
      "drover submit --array 1-1 --time 1s --overrun requeue --output all -- sh -c 'echo "
      "$DROVER_ATTEMPT; await never'");
  CHECK(cluster.ended("1[1]").at("attempts") == "2");
  CHECK(lines_of(cluster, "all") == "2");
  CHECK(cluster.exists("all.job-1-1.1"));
}

TEST_CASE("shared output: a job that is cancelled or fails for good adds its lines") {
  const Cluster cluster;
  cluster.write("job", kFirstAttemptHangs);
  cluster.ok("drover submit --array 1-2 --retries 1 --output all job; await begun");
  cluster.ok("drover wait '1[2]'; drover cancel 1");
  CHECK(cluster.ended("1[1]").at("state") == "cancelled");
  CHECK(lines_of(cluster, "all") == "1.1 2.1");

  cluster.ok(
      "drover submit --array 1-2 --retries 1 --output f -- sh -c 'echo $DROVER_ATTEMPT; false'");
  CHECK(cluster.ended("2").at("state") == "failed");
  CHECK(lines_of(cluster, "f") == "2 2");
}

TEST_CASE("shared output: an attempt that saves its state keeps its lines in the file") {
  const Cluster cluster;
  cluster.ok(
      "drover run --array 1-2 --retries 1 --checkpoint USR1:85 --output all -- sh -c 'echo "
      "$DROVER_ATTEMPT; [ $DROVER_ATTEMPT = 2 ] || exit 85'");
  CHECK(lines_of(cluster, "all") == "1 1 2 2");
}

TEST_CASE("shared output: a parallel job that is requeued adds its lines once") {
  NEEDS_SITE();
  const Site site(2);
  site.write("job", kFirstAttemptHangs);
  site.as_ann("drover submit --array 1-2%1 --nodes 2 --output all job; await begun");
  site.as_ann("drover requeue '1[1]'; drover wait 1");
  CHECK(lines_of(site, "all") == "1.2 2.1");
  CHECK(lines_of(site, "all.job-1-1.1") == "1.1");
  CHECK(site.as_ann("drover logs '1[2]'") == "2.1");
}

TEST_CASE("shared output: the lines of an attempt that was given up arrive beside the file") {
  NEEDS_SITE();
  const Site site(1, "lease = 3\n");
  site.write("job", kFirstAttemptHangs);
  // The hosts share only the working folder.
  const std::string file = GENERATE("all", "/tmp/own/all");
  site.as_ann("mkdir /tmp/own; drover submit --array 1-2%1 --output " + file + " job; await begun");
  site.cut_off("n1");
  REQUIRE(site.reaches("1[1]", "queued"));
  site.reconnect("n1");
  CHECK(site.as_ann(fmt::format("drover wait 1; sort {} | xargs", file)) == "1.2 2.1");
  CHECK(site.as_ann(fmt::format("until grep ^1 {}.job-1-1.1; do sleep 0.05; done", file)) == "1.1");
}

TEST_CASE("shared output: a job that has delivered its lines is not run again") {
  NEEDS_SITE();
  Site site(0, "lease = 3\n");
  site.write(site.file_on("head", "/../../bin/linger"),
             "#!/bin/sh\ntouch /mnt/work/delivered; exec sleep 600");
  site.add_node("n1", "epilogue = '/mnt/bin/linger'");
  site.as_ann("drover submit --array 1-1 --output all -- echo once; await delivered");
  CHECK_THAT(site.refused(site.at("login", "ann", "drover requeue '1[1]'")),
             Contains("delivered its output"));
  site.power_off("n1");
  const Fields member = site.ended("1[1]");
  CHECK(member.at("state") == "succeeded");
  CHECK(member.at("attempts") == "1");
  CHECK(site.read("all") == "once\n");
}

TEST_CASE("shared output: logs shows each member's own lines") {
  const Cluster cluster;
  const std::string submit = GENERATE("drover submit --array 1-3%1 --output all",
                                      "drover submit --array 1-3%1 --no-rerun --output all",
                                      "sbatch --array 1-3%1 --open-mode=append -o all");
  INFO(submit);
  cluster.write("job", "#!/bin/sh\necho m$DROVER_ARRAY_INDEX\n");
  cluster.ok(submit + " job; drover wait 1");
  CHECK(cluster.ok("drover logs '1[3]'") == "m3");
  CHECK(cluster.ok("drover logs 1") == "==> 1[1] <==\nm1\n==> 1[2] <==\nm2\n==> 1[3] <==\nm3");
}

TEST_CASE("shared output: logs shows once what members wrote to the file at the same time") {
  const Cluster cluster;
  cluster.write("job", R"(#!/bin/sh
if [ $DROVER_ARRAY_INDEX = 1 ]; then echo a; touch a; await b; echo c; else await a; echo b; touch b; fi
)");
  cluster.ok("drover run --array 1-2 --no-rerun --output all job");
  CHECK(cluster.ok("drover logs 1") == "==> 1[1] 1[2] <==\na\nb\nc");
}

TEST_CASE("shared output: logs follows a member that writes only as it ends") {
  const Cluster cluster;
  cluster.write("job", R"(#!/bin/sh
[ $DROVER_ARRAY_INDEX = 1 ] || { echo watched >&2; await go; }
echo end$DROVER_ARRAY_INDEX
)");
  cluster.ok("drover submit --array 1-2 --output o --error e job; drover wait '1[1]'");
  auto followed =
      std::async(std::launch::async, [&] { return cluster.sh("drover logs -f '1[2]' 2> seen"); });
  CHECK(cluster.comes_to_hold("seen", "watched"));
  cluster.write("go", "");
  const Ran ran = followed.get();
  CHECK(ran.status == 0);
  CHECK(ran.out == "end2\n");
  CHECK(cluster.read("seen") == "watched\n");
}

TEST_CASE("shared output: logs follows a job through a retry and drops no line") {
  const Cluster cluster;
  const std::string options =
      GENERATE("--array 1-1 --output o", "--output o", "--array 1-1 --output 'o{attempt}'",
               "--output 'o{attempt}'");
  INFO(options);
  cluster.write("job", R"(#!/bin/sh
echo first$DROVER_ATTEMPT; await go; echo last$DROVER_ATTEMPT; [ $DROVER_ATTEMPT = 3 ]
)");
  cluster.ok("drover submit --retries 2 " + options + " job");
  const std::string id = options.starts_with("--array") ? "'1[1]'" : "1";
  auto followed = std::async(std::launch::async,
                             [&] { return cluster.sh("drover logs -f " + id + " > seen"); });
  CHECK(cluster.comes_to_hold("seen", "first1"));
  cluster.write("go", "");
  CHECK(followed.get().status == 0);
  CHECK(cluster.ok("xargs < seen") == "first1 last1 first2 last2 first3 last3");
}

}  // namespace drover::test
