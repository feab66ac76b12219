#include <fcntl.h>

#include <csignal>

#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("a job that hangs on a FIFO before it begins is stopped at its limit") {
  const std::string option = GENERATE("--error err --output", "--input");
  const Cluster cluster;
  cluster.ok("mkfifo pipe && drover submit --time 1s " + option + " pipe -- true");
  CHECK(cluster.ended("1").at("reason") == "time_limit");
}

TEST_CASE("a job whose program cannot be opened yet is stopped, and its slot runs the next") {
  const bool is_cancelled = GENERATE(false, true);
  const Cluster cluster;
  cluster.ok(std::string("cp /bin/true program && drover submit --hold --output out ") +
             (is_cancelled ? "" : "--time 1s") + " -- ./program");
  // A lease makes exec wait, as a file server that does not answer would.
  const os::Fd leased = os::try_open(cluster.work() / "program", O_RDONLY);
  REQUIRE(::fcntl(leased.get(), F_SETSIG, SIGURG) == 0);
  if (::fcntl(leased.get(), F_SETLEASE, F_WRLCK) != 0) {
    skip("the file system has no leases");
    return;
  }
  cluster.ok("drover release 1");
  REQUIRE(eventually([&] { return ::fcntl(leased.get(), F_GETLEASE) != F_WRLCK; }));
  if (is_cancelled) {
    cluster.ok("drover cancel 1");
  }
  const Fields job = cluster.ended("1");
  CHECK(job.at("reason") == (is_cancelled ? "cancelled" : "time_limit"));
  CHECK(job.at("exit_code") == "143");
  cluster.ok("drover run -- true");
}

TEST_CASE("a job starts once, whether its output files are new or not") {
  const Cluster cluster;
  cluster.ok(GENERATE("true", "echo old > out", "echo old > err", "ln -s out err"));
  cluster.write("job", "#!/bin/sh\necho ran >> count\necho new\necho wrong >&2\n");
  cluster.ok("drover wait $(drover submit --output out --error err job)");
  CHECK(cluster.read("count") == "ran\n");
  CHECK_THAT(cluster.read("out"), StartsWith("new\n"));
  CHECK_THAT(cluster.read("err"), EndsWith("wrong\n") && !Contains("old"));
}

TEST_CASE("a command is looked for along the job's own PATH") {
  const Cluster cluster;
  cluster.ok(
      "mkdir barred found && echo 'echo barred' > barred/tool && "
      "echo 'echo found' > found/tool && chmod +x found/tool");
  cluster.ok("drover wait $(PATH=/missing:$PWD/barred:$PWD/found:$PATH drover submit -- tool)");
  CHECK(cluster.ok("drover logs 1") == "found");
}

TEST_CASE("a job has only its owner's ids, and cannot write to its supervisor's memory") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann("drover wait $(drover submit --output ids -- cat /proc/self/status)");
  CHECK_THAT(site.read("ids"),
             Contains("Uid:\t2001\t2001\t2001\t2001\n") && Contains("CapPrm:\t0000000000000000\n"));
  site.as_ann("ln -s /proc/self/mem memory && drover submit --output memory -- echo text");
  CHECK(site.ended("2").at("state") == "failed");
}

}  // namespace drover::test
