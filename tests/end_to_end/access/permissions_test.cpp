#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("a job runs as its owner with the owner's groups and nothing of the daemons'") {
  NEEDS_SITE();
  const Site site(1);
  site.as_root("n1", "drover down && DAEMON_SECRET=1 drover up 7</dev/null");
  site.write("job.sh",
             "#!/bin/sh\nid; ls /proc/self/fd | xargs; env | grep -c SECRET; grep CapEff "
             "/proc/self/status\n"
             "stat -c '%U %a' \"$0\" \"$TMPDIR\"; ls /var/lib/drover/keys /var/lib/drover/spool "
             "2>&1 | grep -c denied");
  site.as_ann("drover run --output out job.sh");
  CHECK(site.read("out") ==
        "uid=2001(ann) gid=2001(ann) groups=2001(ann),3000(physics)\n0 1 2 3\n0\n"
        "CapEff:\t0000000000000000\nann 500\nann 700\n2\n");
  CHECK(site.ok("stat -c %u out") == "2001");
}

TEST_CASE("root's jobs need the leave of the server and of the node") {
  NEEDS_SITE();
  const Site site(1);
  CHECK_THAT(site.refused(site.at("login", "root", "drover submit -- true")),
             Contains("allow_root"));
  site.ok(
      site.at("head", "drover",
              "sed -i '1i allow_root = true' /var/lib/drover/drover.toml; drover down; drover up"));
  site.as_root("login", "drover submit -- true");
  CHECK(eventually([&] {
    return site.as_root("login", "drover why 1").find("no usable account") != std::string::npos;
  }));
  site.as_root("n1",
               "echo 'allow_root = true' >> /var/lib/drover/host.toml; drover down; drover up");
  site.as_root("login", "drover wait 1");
}

TEST_CASE("nobody changes or reads another's job but an operator may stop it") {
  NEEDS_SITE();
  const Site site(1);
  site.write("job.pbs", "#!/bin/sh\necho private; touch $PBS_O_WORKDIR/started; sleep 100");
  CHECK(site.as_ann("qsub -v WORD=private -F private -o ~/private job.pbs") == "1.head");
  REQUIRE(site.appears("started"));
  const auto refused = [&](const char* host, const char* user, const char* command) {
    return site.refused(site.at(host, user, command));
  };
  for (const char* command :
       {"drover cancel 1", "qdel 1.head", "drover hold 1", "drover logs 1", "drover fetch 1"}) {
    CHECK_THAT(refused("login", "bob", command), Contains("belongs to ann"));
  }
  CHECK_THAT(refused("head", "mia", "drover logs 1"), Contains("belongs to ann"));
  const std::string seen = site.ok(
      site.at("login", "bob", "qstat -f; qstat -f -x; drover jobs --json; drover why --json 1"));
  CHECK_THAT(seen, Contains("job.pbs") && !Contains("private"));
  CHECK_THAT(site.as_ann("qstat -f 1"), Contains("private"));
  CHECK(site.ok(site.at("n1", "bob",
                        "cat /var/lib/drover/spool/0/{script,record} /var/lib/drover/kept/ann/*/* "
                        "/proc/*/environ 2>/dev/null |"
                        "grep -ac private; true")) == "0");

  CHECK_THAT(refused("login", "olga", "drover cancel 1"), Contains("belongs to ann"));
  CHECK_THAT(refused("login", "root", "drover drain n1"), Contains("only from an admin host"));
  CHECK_THAT(refused("head", "ann", "drover drain n1"), Contains("only an operator"));
  CHECK_THAT(refused("head", "olga", "drover token"), Contains("only a manager"));
  site.as_ann("drover submit --hold -- true");
  site.ok(site.at("head", "olga", "drover cancel 1 && drover hold 2"));
  CHECK_THAT(site.ended("1").at("detail"), Contains("cancelled by olga"));
  site.as_ann("drover release 2");
  CHECK_THAT(refused("login", "ann", "drover release 2"), Contains("an operator has put"));
  site.ok(site.at("head", "olga", "drover release 2"));
  CHECK(site.ended("2").at("state") == "succeeded");
}

TEST_CASE("a queue admits those on its list") {
  NEEDS_SITE();
  const Site site(
      0, "[queues.all]\ndeny = [\"ann\"]\n[queues.lab]\nallow = [\"@physics\", \"olga\"]\n");
  const auto may = [&](const char* user, const std::string& queue) {
    return site.sh(site.at("login", user, "drover submit --queue " + queue + " -- true")).status ==
           0;
  };
  CHECK(may("ann", "lab"));
  CHECK(may("olga", "lab"));
  CHECK(may("bob", "all"));
  CHECK_FALSE(may("bob", "lab"));
  CHECK_THAT(site.refused(site.at("login", "ann", "echo true | qsub")),
             Contains("not open to ann"));
}

TEST_CASE("a compute node submits only for users who have a job on it") {
  NEEDS_SITE();
  const Site site(2);
  const std::string submit = "drover submit --hold -- true";
  site.as_ann("drover submit --property n1 -- sh -c '" + submit + " > child; await go'");
  CHECK(site.pid_in("child") == 2);
  CHECK_THAT(site.refused(site.at("n1", "bob", submit)), Contains("compute node"));
  CHECK_THAT(site.refused(site.at("n2", "ann", submit)), Contains("compute node"));
  site.as_ann("touch go; drover wait 1");
  CHECK_THAT(site.refused(site.at("n1", "ann", "drover cancel 2")), Contains("compute node"));
}

TEST_CASE("a link leads a job nowhere that its owner could not go") {
  NEEDS_SITE();
  const Site site(1);
  for (const char* host : {"login", "n1"}) {
    site.as_root(host,
                 "mkdir /tmp/vault; echo intact > /tmp/vault/file; chmod 600 /tmp/vault/file");
  }
  // The links are made after the submission, which would otherwise refuse them.
  site.as_ann(
      "drover submit --hold --output shared-link -- echo spoiled; drover submit --hold --output "
      "~/link -- echo "
      "spoiled; drover submit --hold --stage-in ~/link -- cat link");
  site.as_ann(
      "ln -s /tmp/vault/file shared-link; ln -s /tmp/vault/file ~/link; drover release 1 2 3");
  site.as_ann(R"(drover submit -- sh -c 'rmdir $TMPDIR; ln -s /tmp/vault $TMPDIR'
                 drover submit -- sh -c 'ln -s /tmp/vault $TMPDIR/in; mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a'; drover wait)");
  CHECK(site.job("1").at("reason") == "bad_output");
  CHECK_THAT(site.job("2").at("undelivered"), Contains("Permission denied"));
  CHECK_THAT(site.job("3").at("detail"), Contains("Permission denied"));
  for (const char* host : {"login", "n1"}) {
    CHECK(site.as_root(host, "ls /tmp | grep -v ^drover-test; cat /tmp/vault/file") ==
          "vault\nintact");
  }
}

TEST_CASE("one user's hundred thousand jobs do not bury another's ten") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann("drover submit --array 1-100000 --output /dev/null -- sleep 0.1");
  REQUIRE(site.reaches("1[20]", "succeeded"));
  site.ok(site.at("login", "bob", "drover run --array 1-10 --output /dev/null -- sleep 0.1"));
  CHECK(std::stoi(parse_object(site.job("1").at("members")).at("queued")) > 99'000);
  CHECK_THAT(site.as_ann("drover fairshare"),
             Matches("NAME.*\nann +user +50.0%.*-[0-9]+\nbob +user +50.0%.*[+][0-9]+\n.*"));
}

TEST_CASE("only staff change the policy and groups count for limits and reservations") {
  NEEDS_SITE();
  const Site site(2, "[groups.physics]\nlimits = { jobs = 1 }\n");
  for (const char* command : {"drover reload", "drover reserve r", "drover boost 1"}) {
    site.as_ann("drover submit --hold -- true");
    CHECK_THAT(site.refused(site.at("head", "ann", command)), Contains("only a"));
  }
  CHECK_THAT(site.refused(site.at("head", "olga", "drover reload")), Contains("only a manager"));
  site.ok(site.at("head", "olga", "drover reserve lab --nodes n1 --allow @physics"));
  CHECK(site.job("1").at("group") == "physics");
  CHECK_THAT(site.ok(site.at("login", "bob", "drover available")),
             Matches(".*\nany, or none +1 +4 .*"));
  CHECK_THAT(site.as_ann("drover available"),
             Contains(" 8 ") && Contains("group physics has a hard limit of 1 job"));
  site.ok(site.at("login", "bob", "drover submit --nodes 2 --output /dev/null -- true"));
  site.as_ann("drover run --nodes 2 -- true");
  CHECK_THAT(site.as_ann("drover why 4"),
             Contains("Reservation lab keeps it off 1 of the 2 nodes"));

  site.ok(site.at("head", "drover",
                  "sed -i 's/^operators.*/operators = [\"bob\"]/' /var/lib/drover/drover.toml"));
  site.as_manager("drover reload");
  site.ok(site.at("head", "bob", "drover unreserve lab && drover wait 4"));
}

}  // namespace drover::test
