#include <fmt/format.h>

#include <string>

#include "os/process.hpp"
#include "tests/support/site.hpp"

namespace drover::test {
namespace {

/// A file for --from, whose jobs each print their line's number.
std::string numbered_jobs(int count) {
  std::string lines;
  for (int number = 1; number <= count; ++number) {
    lines += fmt::format(R"({{"command": ["echo", "{}"]}})", number) + "\n";
  }
  return lines;
}

constexpr const char* kFailsOnce =
    "#!/bin/sh\necho a$DROVER_ARRAY_INDEX\n[ $DROVER_ATTEMPT = 1 ] && exit 1\necho "
    "b$DROVER_ARRAY_INDEX\n";

/// Gives a folder on a node a disk of its own, of 8 MiB.
void shrink(const Site& site, const std::string& folder, const std::string& mode) {
  site.as_root("n1", fmt::format("mount -t tmpfs -o size=8M,mode={} tmpfs {}", mode, folder));
}

/// Starts a personal cluster whose system calls behave as `setting` tells libfailing_calls.so.
void start_with_failing_calls(const Sandbox& box, const std::string& setting, int slots = 1) {
  box.ok(fmt::format("ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD={} {} drover up --slots {}",
                     os::sibling_program("libfailing_calls.so").string(), setting, slots));
}

}  // namespace

TEST_CASE("output: an attempt starts with an empty file unless it resumes or appends") {
  const Cluster cluster;
  cluster.write("job", kFailsOnce);
  cluster.ok(
      "install -m 600 /dev/null result.tsv; drover submit --hold --retries 2 --output result.tsv "
      "job");
  CHECK(cluster.ok("drover logs -f 1 & drover release 1 >/dev/null; wait").ends_with("a\nb"));
  CHECK(cluster.read("result.tsv") == "a\nb\n");
  CHECK(cluster.read("result.tsv.job-1.1") == "a\n");
  CHECK(cluster.ok("stat -c %a result.tsv") == "600");

  cluster.ok("drover run --checkpoint USR1:1 --output resumed job");
  CHECK(cluster.ok("grep -v ^drover: resumed") == "a\na\nb");
  CHECK(cluster.ok("drover logs 2") == cluster.ok("cat resumed"));

  cluster.ok("drover run --array 1-3 --retries 1 --output rows job");
  CHECK(cluster.ok("sort rows | xargs") == "a1 a2 a3 b1 b2 b3");
  CHECK(cluster.read("rows.job-3-2.1") == "a2\n");
}

TEST_CASE("output: logs shows a job's own output and no later job's") {
  const Cluster cluster;
  cluster.ok("for word in first other; do drover run --output out -- echo $word; done");
  CHECK_THAT(cluster.refused("drover logs 1"), Contains("has been replaced since job 1"));
  CHECK_THAT(cluster.refused("drover logs -f 1"), Contains("has been replaced"));
  CHECK(cluster.ok("drover logs 2") == "other");

  cluster.write("log", "before\n");
  cluster.ok("sbatch -W --open-mode=append -o log --wrap 'echo slurm'");
  cluster.ok("bsub -K -o log echo lsf");
  cluster.ok("printf '#$ -cwd -j y -o log\\necho sge\\n' > sge.sh; drover run sge.sh");
  CHECK(cluster.read("log") == "before\nslurm\nlsf\nsge\n");
  CHECK(cluster.ok("drover logs 3") == "slurm");
  CHECK(cluster.ok("drover logs 4") == "lsf");
  cluster.ok("sbatch -W -o log --wrap 'echo a longer line than all the others'");
  CHECK_THAT(cluster.refused("drover logs 4"), Contains("has been replaced"));
}

TEST_CASE("output: missing folders are made") {
  const Cluster cluster;
  const Ran ran = cluster.sh(
      "umask 027; drover submit --array 1-4 --output 'logs/{job}/{index}.out' --error a/b/err -- "
      "echo said");
  CHECK(ran.err.empty());
  CHECK(cluster.ended("1").at("state") == "succeeded");
  CHECK(cluster.read("logs/1/4.out") == "said\n");
  CHECK(cluster.ok("stat -c %a logs a/b | xargs") == "750 750");
}

TEST_CASE("output: the same rules hold on several nodes and for delivered output") {
  NEEDS_SITE();
  const Site site(2);
  site.write("jobs", numbered_jobs(24));
  site.write("job", kFailsOnce);
  // The first folder is shared with the nodes, and the second is not.
  for (const std::string folder : {"$PWD/new/logs", "$HOME/new/logs"}) {
    INFO(folder);
    const auto run = [&](const std::string& command) {
      return site.as_ann(fmt::format("d={}; {}", folder, command));
    };
    for (int round = 0; round < 2; ++round) {
      run("drover wait $(drover submit --from jobs --output $d/results)");
      CHECK(run("sort -n $d/results") == site.ok("seq 24"));
    }
    CHECK(run("stat -c '%U %a' $d") == "ann 755");
    const std::string id = run("drover submit --retries 1 --output $d/retried job");
    CHECK(run("drover wait " + id + "; cat $d/retried $d/retried.job-*.1 | xargs") == "a b a");
    CHECK(run("drover logs " + id) == "a\nb");
    run("drover run --array 1-3 --retries 1 --output $d/rows job");
    CHECK(run("sort $d/rows | xargs") == "a1 a2 a3 b1 b2 b3");
    run("drover run --output $d/retried -- echo later");
    CHECK_THAT(site.refused(site.at("login", "ann", "drover logs " + id)), Contains("replaced"));
    CHECK(run("for n in 1 2; do id=$(sbatch -W --parsable --open-mode=append -o $d/added --wrap "
              "\"echo $n\"); done; drover logs $id; cat $d/added") == "2\n1\n2");
  }
}

TEST_CASE("output: what can never be delivered is refused at submission") {
  NEEDS_SITE();
  const Site site(1);
  site.write("job", "#!/bin/sh\necho said\n");
  for (const std::string command :
       {"drover submit --output /etc/out job", "drover submit --error /etc/new/err job",
        "drover submit --stage-out r:/etc/r job", "qsub -o /etc/out job", "sbatch -o /etc/out job",
        "bsub -o /etc/out true"}) {
    CHECK_THAT(site.refused(site.at("login", "ann", command)), Contains("Permission denied"));
  }
  for (const std::string command : {"drover submit --output ~/out job", "qsub -o ~/out job",
                                    "drover submit --stage-in job job"}) {
    CHECK_THAT(site.refused(site.at("head", "ann", command)), Contains("from a login host"));
  }
  CHECK(site.ok(site.at("head", "ann", "drover wait $(drover submit --output out job); cat out")) ==
        "said");
}

TEST_CASE("output: a child waits until its parent's output has been delivered") {
  NEEDS_SITE();
  const Site site(1, "submit_host_patience = 1");
  // Submits a parent that cannot deliver ~/NAME/result, and a child that reads it.
  const auto submit = [&](const std::string& name) {
    site.as_ann(
        fmt::format("mkdir ~/{0}; echo old > ~/{0}/result; id=$(drover submit --hold --output "
                    "~/{0}/result -- echo "
                    "new); drover submit --after-ok $id --output {0}.seen --stage-in ~/{0}/result "
                    "-- cat result; "
                    "chmod 500 ~/{0}; chmod 400 ~/{0}/result; drover release $id; drover wait $id",
                    name));
  };
  const auto unlock = [](const std::string& name) {
    return fmt::format("chmod 700 ~/{0}; chmod 600 ~/{0}/result; ", name);
  };

  submit("fetched");
  CHECK(site.job("2").at("state") == "waiting");
  CHECK_THAT(site.as_ann("drover why 2"), Contains("deliver"));
  site.as_ann(unlock("fetched") + "drover fetch 1 || true");  // The server may be quicker.
  CHECK(site.ended("2").at("state") == "succeeded");
  CHECK(site.read("fetched.seen") == "new\n");
  CHECK(site.job("1").at("undelivered") == "null");

  submit("edited");
  const Ran fetched = site.sh(site.at("login", "ann",
                                      "chmod 600 ~/edited/result; echo mine > ~/edited/result; " +
                                          unlock("edited") + "drover fetch 3"));
  CHECK_THAT(fetched.err, Contains("was changed after") && Contains("drover fetch --delivered 3"));
  CHECK(site.as_ann("cat ~/edited/result job-3.1/stdout") == "mine\nnew");
  CHECK(site.job("4").at("state") == "waiting");
  site.as_ann("cp job-3.1/stdout ~/edited/result; drover fetch --delivered 3");
  CHECK(site.ended("4").at("state") == "succeeded");
  CHECK(site.read("edited.seen") == "new\n");

  submit("retried");
  site.as_ann(unlock("retried"));
  CHECK(site.ended("6").at("state") == "succeeded");
  CHECK(site.read("retried.seen") == "new\n");
  CHECK(eventually([&] { return site.as_root("n1", "ls /var/lib/drover/kept/ann").empty(); }));
}

TEST_CASE("output: kept output can be fetched for longer than the history lasts") {
  NEEDS_SITE();
  const Site site(1, "history = 1");
  site.as_ann(
      "mkdir ~/shut; drover submit --hold --output ~/shut/out -- echo said; chmod 500 ~/shut; "
      "drover release 1; drover wait 1; drover run -- true");
  const auto has_left = [&](const std::string& id) {
    return site.sh(site.at("login", "ann", "drover why " + id)).status != 0;
  };
  REQUIRE(eventually([&] { return has_left("2"); }));
  CHECK(site.as_ann("drover fetch 1 > /dev/null; cat job-1.1/stdout") == "said");
  CHECK(eventually([&] { return has_left("1"); }));
}

TEST_CASE("output: a full disk fails the job whose output it lost and keeps work from the node") {
  NEEDS_SITE();
  const Site site(1);
  shrink(site, "/var/lib/drover/kept", "711");
  site.as_ann(
      "drover submit --output ~/out -- sh -c 'touch begun; await go; echo lost; true'; await "
      "begun");
  site.as_root("n1", "cat /dev/zero > /var/lib/drover/kept/filler; touch go");
  CHECK(site.ended("1").at("reason") == "bad_output");
  CHECK_THAT(site.as_ann("drover why 1"), Contains("was full"));
  site.as_ann("drover submit --output ~/out -- echo whole");
  REQUIRE(site.node_reaches("n1", "suspect"));
  CHECK(eventually(
      [&] { return site.as_ann("drover nodes").find("free space") != std::string::npos; }));
  site.as_root("n1", "rm /var/lib/drover/kept/filler");
  CHECK(site.ended("2").at("state") == "succeeded");
  CHECK(site.as_ann("cat ~/out") == "whole");

  site.ok("mkdir -m 777 small");
  shrink(site, "small", "777");
  site.as_ann("drover submit --output small/out -- sh -c 'cat /dev/zero; true'");
  CHECK(site.ended("3").at("reason") == "bad_output");
}

TEST_CASE("output: a full TMPDIR fails the job that used it and keeps work from the node") {
  NEEDS_SITE();
  const Site site(1, "", "tmpdir = \"/dev/shm\"");
  shrink(site, "/dev/shm", "1777");
  site.as_ann("drover submit -- sh -c 'cat /dev/zero > $TMPDIR/result; true'");
  CHECK(site.ended("1").at("reason") == "bad_output");
  site.as_root("n1", "cat /dev/zero > /dev/shm/filler; true");
  site.as_ann("drover submit -- true");
  REQUIRE(site.node_reaches("n1", "suspect"));
  CHECK_FALSE(site.exists("true-2.out"));
  site.as_root("n1", "rm /dev/shm/filler");
  CHECK(site.ended("2").at("state") == "succeeded");
}

TEST_CASE("output: a node keeps a bounded amount for each user") {
  NEEDS_SITE();
  const Site site(1, "", "kept_per_user = \"1M\"");
  site.as_ann(
      "mkdir ~/shut; drover submit --hold --output ~/shut/out -- sh -c 'head -c 2M /dev/zero; "
      "await "
      "never'; chmod 500 ~/shut; drover release 1");
  CHECK_THAT(site.ended("1").at("detail"), Contains("kept_per_user"));
  site.as_ann("drover submit --output ~/out -- true");
  CHECK_THAT(site.ended("2").at("detail"), Contains("drover fetch"));
  site.as_ann("drover run -- true");
  site.ok(site.at("login", "bob", "drover run --output ~/out -- true"));
  site.as_ann("drover fetch 1; drover run --output ~/out -- true");
}

TEST_CASE("output: a user whose id has changed can run jobs and gets none of the old files") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann("drover run --output ~/out -- true");
  site.as_root("n1",
               "echo secret > /var/lib/drover/kept/ann/left; text=$(sed s/ann:x:2001/ann:x:2101/ "
               "/etc/passwd); echo \"$text\" > /etc/passwd");
  CHECK(site.as_ann("drover run --output ~/out -- sh -c 'id -u; ls /var/lib/drover/kept/ann' > "
                    "/dev/null; cat ~/out") == "2101\n2.2");
  CHECK(site.as_root("n1", "cat /var/lib/drover/kept/ann.uid-2001.*/left") == "secret");
}

TEST_CASE("scratch folders are private and reused where renameat2 takes no flags") {
  const Sandbox box;
  start_with_failing_calls(box, "OLD_KERNEL=1");
  box.ok(
      "drover run -- sh -c 'grep -q failing_calls /proc/$PPID/maps && stat -c \"%a %i\" $TMPDIR > "
      "first'");
  CHECK_THAT(box.read("first"), StartsWith("700 "));
  CHECK(box.ok("stat -c '%a %i' $DROVER_DIR/spool/0/spare") == box.ok("cat first"));
  box.ok("drover run -- sh -c 'stat -c \"%a %i\" $TMPDIR > second'");
  CHECK(box.read("second") == box.read("first"));
}

TEST_CASE("a job runs with the group that it asks for if its owner is in it") {
  NEEDS_SITE();
  const Site site(1);
  site.write("job", "id -gn; touch $PBS_O_WORKDIR/made $TMPDIR/f; stat -c %G $PBS_O_WORKDIR/made");
  CHECK(site.as_ann("drover wait $(qsub -W group_list=physics -j oe -o out job); cat out; stat -c "
                    "%G out") == "physics\nphysics\nphysics");
  site.as_root("n1", "text=$(sed s/3000:ann/3000:/ /etc/group); echo \"$text\" > /etc/group");
  site.as_ann("qsub -W group_list=physics job");
  CHECK_THAT(site.ended("2").at("detail"), Contains("not in a group 'physics' on n1"));
}

TEST_CASE("jobs of one submission do not stage out over each other") {
  const Cluster cluster;
  cluster.write("jobs", R"({"command": ["touch", "made"]})"
                        "\n"
                        R"({"command": ["touch", "made"]})");
  CHECK_THAT(cluster.refused("drover submit --stage-out made --from jobs"),
             Contains("jobs:2") && Contains("put {id} in that name"));
  cluster.ok("drover wait $(drover submit --stage-out 'made:new/made-{id}' --from jobs)");
  CHECK(cluster.ok("ls new | xargs") == "made-1 made-2");
}

TEST_CASE("output: jobs that overlap on one file of a network file system do not mix") {
  const Sandbox box;
  start_with_failing_calls(box, "ON_NFS=1", 2);
  box.ok("drover submit --output r -- sh -c 'echo a; touch begun; await go; echo b'; await begun");
  box.ok("drover run --output r -- echo new; touch go; drover wait 1");
  CHECK(box.read("r") == "new\n");
  CHECK(box.read("r.job-1") == "a\nb\n");

  box.ok("drover run --output r -- echo last; drover run -- true");
  CHECK(box.read("r") == "last\n");
  CHECK(box.ok("ls -A | grep -c -e '^r.job-' -e '.drover-'") == "2");
}

TEST_CASE("output: a job fails if the quota for its output is used up") {
  const Sandbox box;
  start_with_failing_calls(box, "FULL_QUOTA_FILE=$PWD/full");
  box.ok("drover run -- true");
  box.ok("drover submit -- touch full");
  CHECK(box.ended("2").at("reason") == "bad_output");
  CHECK_THAT(box.job("2").at("detail"), Contains("quota"));
}

TEST_CASE("output: a job fails if its disk was full for a while and has room again") {
  NEEDS_SITE();
  const Site site(1);
  site.ok("mkdir -m 777 small");
  shrink(site, "small", "777");
  site.as_ann(
      "drover submit --output small/out -- sh -c 'cat /dev/zero > small/filler; echo lost; touch "
      "full; await go'; await full");
  // A sample looks at the disk, so a new figure for the job's memory shows that it has been seen.
  REQUIRE(eventually([&] { return site.job("1").at("peak_memory") != "null"; }));
  site.as_root("n1", "rm small/filler; touch go");
  CHECK(site.ended("1").at("reason") == "bad_output");
}

TEST_CASE("a retry has its own file under a dialect that appends") {
  const Cluster cluster;
  cluster.write("job.sh",
                "#!/bin/sh\n#BSUB -o out.%J\necho row $DROVER_ATTEMPT; [ $DROVER_ATTEMPT = 2 ]\n");
  cluster.ok("drover run --retries 1 job.sh");
  CHECK(cluster.read("out.1") == "row 2\n");
  CHECK(cluster.read("out.1.job-1.1") == "row 1\n");
}

}  // namespace drover::test
