#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("files and folders are staged in and out as the user with no shared file system") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann(
      R"sh(cd; mkdir -p in/sub/empty; head -c 20M /dev/urandom > in/big; : > in/none; ln -s big in/link
                 echo '#!/bin/sh' > 'in/sub/odd name'; chmod 750 in/sub/odd*; (cd in/sub; seq 2500 | xargs touch)
                 drover run --stage-in in:data --stage-out data:copy --stage-out 'note:note-{job}' -- sh -c 'hostname > note; echo said'
                 )sh");
  site.as_ann("cd; diff -r --no-dereference in copy");
  CHECK(site.as_ann("cd; stat -c '%U %a' copy/sub/odd*; cat note-1 sh-1.out; ls -A | grep -c "
                    "^.drover; true") == "ann 750\nn1\nsaid\n0");
  CHECK(
      site.as_root("n1",
                   "find /home/ann /tmp /var/lib/drover/kept/ann -mindepth 1 -maxdepth 1 -user ann")
          .empty());

  site.write("job.pbs",
             "#PBS -W stagein=$TMPDIR/a@login:note-1,stageout=b@login:back\ncat $TMPDIR/a > b; "
             "echo out; echo err >&2");
  CHECK(site.as_ann(
            "job=$PWD/job.pbs; cd; drover wait $(qsub $job); cat back job.pbs.o2 job.pbs.e2") ==
        "n1\nout\nerr");
  CHECK_THAT(site.refused(site.at("login", "ann", "drover submit --stage-in absent -- true")),
             Contains("to stage in"));
  CHECK_THAT(site.refused(site.at("login", "ann",
                                  "mkdir ~/only; cd ~/only; drover wait $(drover submit -- true)")),
             Contains("--scratch"));
}

TEST_CASE("output is followed on its node and is delivered once") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann("drover submit --output ~/out -- sh -c 'echo first; await go; echo second'");
  CHECK(site.as_ann(
            "drover logs -f 1 | { read line; echo $line; ls ~; drover logs 1; touch go; cat; }") ==
        "first\nfirst\nsecond");
  CHECK(site.as_ann("cat ~/out") == "first\nsecond");
  CHECK(site.ok(site.at("head", "ann", "drover logs 1")) == "first\nsecond");
  site.as_ann("drover run --array 1-6 --output ~/all -- sh -c 'echo $DROVER_ARRAY_INDEX'");
  CHECK(site.as_ann("sort ~/all | xargs") == "1 2 3 4 5 6");
}

TEST_CASE("output that cannot be delivered is kept and reported and can be fetched") {
  NEEDS_SITE();
  const Site site(1, "submit_host_patience = 1");
  site.as_ann(
      "drover submit --output ~/out --stage-out result:~/result -- sh -c 'echo said; echo 42 > "
      "result; await go'");
  REQUIRE(site.reaches("1", "running"));
  site.as_root("login", "drover down; touch go");
  CHECK_THAT(site.refused(site.at("head", "ann", "drover wait 1")),
             Contains("not all staged out") && Contains("drover fetch 1"));
  site.as_root("login", "drover up");
  CHECK_THAT(site.as_ann("drover jobs --all"), Contains("output not delivered"));
  CHECK(site.as_ann("drover logs 1") == "said");
  CHECK(
      site.as_ann(
          "cd; drover fetch 1 --to saved > /dev/null; cat saved/job-1.1/{stdout,scratch/result}") ==
      "said\n42");
  CHECK_THAT(site.refused(site.at("login", "ann", "drover fetch 1")),
             Contains("no node keeps anything"));

  const Ran ran = site.sh(site.at("login", "ann",
                                  "mkdir ~/shut; drover submit --hold --output ~/shut/out -- echo "
                                  "said; chmod 500 ~/shut; drover release 2; drover wait 2"));
  CHECK(ran.status == 0);
  CHECK_THAT(ran.err, Contains("Permission denied"));
  CHECK_THAT(site.refused(
                 site.at("login", "ann", "drover wait $(drover submit --stage-out never -- true)")),
             Contains("left no 'never'"));
}

TEST_CASE("what an earlier attempt or a lost one left on its node is reported and fetched") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann(
      "cd; mkdir late; drover submit --hold --retries 1 --dir $OLDPWD --output late/out -- sh -c "
      "'echo "
      "$DROVER_ATTEMPT; [ $DROVER_ATTEMPT = 2 ] && touch again && await go'; chmod 500 late; "
      "drover release 1");
  CHECK_THAT(site.as_ann("await again; chmod 700 ~/late; touch go; drover wait 1 2>&1"),
             Contains("attempt 1 could not"));
  CHECK(
      site.as_ann("cd; drover fetch 1 > /dev/null; cat job-1.1/stdout late/out late/out.job-1.1") ==
      "1\n2\n1");

  site.as_ann(
      "drover submit --no-rerun --env HERE=$PWD --stage-out part -- sh -c 'echo half > part; touch "
      "$HERE/started; sleep 99'; await started");
  site.as_root("n1", "kill -9 $(pgrep -x drover-supervis)");
  CHECK(site.ended("2").at("undelivered") != "null");
  CHECK(eventually([&] {
    return site.as_root("n1", "find /tmp -maxdepth 1 -user ann; pgrep -u ann -x mv; true").empty();
  }));
  CHECK(site.as_ann("drover fetch 2 > /dev/null; cat job-2.1/scratch/part") == "half");
  CHECK_THAT(site.ok(site.at("login", "bob", "drover jobs --json --all; drover why 1")),
             !Contains("late"));
}

TEST_CASE("staging loses no file to a clash or a pattern or a mistyped name") {
  const Cluster cluster;
  cluster.ok("mkdir a b into; touch a/x b/x");
  CHECK_THAT(cluster.refused("drover submit --stage-in a/x --stage-in b/x -- true"),
             Contains("two files"));
  CHECK_THAT(cluster.refused("drover submit --stage-out a/x --stage-out b/x -- true"),
             Contains("two files"));
  CHECK_THAT(cluster.refused("drover submit --array 1-2 --stage-out x -- true"),
             Contains("put {index}"));
  cluster.ok(
      "drover run --stage-out '*.dat:into' --stage-out r:into -- sh -c 'touch 1.dat 2.dat other; "
      "mkdir r; mkfifo r/f; touch r/z'");
  CHECK(cluster.ok("find into -type f | sort | xargs") == "into/1.dat into/2.dat into/r/z");
  CHECK_THAT(cluster.refused(
                 "drover wait $(drover submit --stage-out reslut -- sh -c 'echo 42 > result')"),
             Contains("drover fetch 2"));
  CHECK(cluster.ok("drover fetch 2 > /dev/null; cat job-2.1/scratch/result") == "42");
  CHECK_THAT(cluster.refused("drover wait $(drover submit --stage-out result -- false)"),
             !Contains("fetch"));
}

TEST_CASE("files of every size around that of a piece are staged both ways") {
  const Cluster cluster;
  cluster.ok(R"(mkdir -p in/a/b; for size in 0 1 524287 524288 524289 1048576 1048577 5000000; do
                  head -c $size /dev/urandom | tee in/$size in/a/$size > in/a/b/$size; done
                for i in $(seq 2200); do echo $i > in/a/$(printf %0250d $i); done
                drover run --stage-in in --stage-out in:copy -- true)");
  CHECK(cluster.ok("diff -r in copy").empty());
}

TEST_CASE("a cancellation cuts staging out short and the files are kept") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann(
      "drover submit --grace 0 --output /dev/null --stage-out result:~/result -- sh -c 'echo 42 > "
      "result; await go'");
  REQUIRE(site.reaches("1", "running"));
  site.as_root("login", "drover down; touch go");
  REQUIRE(eventually(
      [&] { return site.sh(site.at("n1", "root", "pgrep -x drover-courier")).status == 0; }));
  CHECK_THAT(site.ok(site.at("head", "ann", "drover cancel 1; drover wait 1 2>&1; true")),
             Contains("stopped before its files") && Contains("drover fetch 1"));
  site.as_root("login", "drover up");
  CHECK(site.as_ann("cd; drover fetch 1 > /dev/null; cat job-1.1/scratch/result") == "42");
}

TEST_CASE("delivery waits for a server that is away and works in a personal cluster") {
  const Cluster cluster("submit_host_patience = 5");
  cluster.ok(
      "echo 1 > in; drover submit --env HERE=$PWD --stage-in in --stage-out in:back -- sh -c 'echo "
      "2 >> in; touch $HERE/started; await go'");
  cluster.ok("await started; drover down; touch go; drover up; drover wait 1");
  CHECK(cluster.read("back") == "1\n2\n");
  CHECK(cluster.read("in") == "1\n");
}

}  // namespace drover::test
