#include "os/host.hpp"
#include "tests/support/site.hpp"

namespace drover::test {
namespace {

constexpr const char* kQueues = R"(# As people write it.
c q route queue_type=r, route_destinations="small,large"; s q route enabled=true, started=1
create queue small queue_type = Execution
set queue small resources_max.walltime = 01:00:00, resources_max.procct = 2
set queue small resources_default.walltime = 00:10:00, \
    from_route_only = True
create queue large
set queue large resources_max.walltime = 24:00:00
set queue small,large enabled = True, started = True
set server default_queue = route
)";

}  // namespace

TEST_CASE("qmgr makes queues that route, and that outlast a restart") {
  const Cluster cluster;
  cluster.write("commands", kQueues);
  CHECK(cluster.ok("qmgr < commands; drover down >&2; drover up >&2").empty());
  cluster.ok("for l in ncpus=2 ncpus=3 walltime=2:00:00; do echo true | qsub -h -l $l; done");
  CHECK(cluster.ok("qstat | awk 'NR > 2 { printf $6 \" \" }'") == "small large large");
  CHECK(cluster.job("1").at("time_limit") == "600");

  const Ran unroutable = cluster.sh("echo true | qsub -l walltime=48:00:00");
  CHECK(unroutable.status == 193);
  CHECK(unroutable.out.empty());
  CHECK_THAT(unroutable.err, Contains("small") && Contains("large"));
  CHECK(cluster.sh("echo true | qsub -q small").status == 176);
  CHECK(cluster.sh("qmgr -c 'delete queue small'").status == 170);
  CHECK_THAT(cluster.ok("qstat -Q -f route"), Contains("route_destinations = small,large\n"));
}

TEST_CASE("what qmgr prints makes the same server again") {
  const Cluster first;
  first.write("commands", kQueues);
  first.ok("qmgr < commands; qmgr -c 's q large acl_users=ann, acl_users+=bob, acl_user_enable=t'");
  const std::string printed = first.ok("qmgr -c 'd q batch'; qmgr -c 'p s'");
  CHECK_THAT(printed, Contains("create queue route\nset queue route queue_type = Route\n") &&
                          Contains("set queue large acl_users += bob\n"));
  const Cluster second;
  second.write("commands", printed);
  CHECK(second.ok("qmgr -a < commands && qmgr -c 'd q batch' && qmgr -c 'print server'") ==
        printed);
}

TEST_CASE("drover config names the source of each value") {
  const Cluster cluster("[queues.batch]\nmax_time = \"1h\"\nmax_cores = 2\n");
  const auto setting = [&](const std::string& key) {
    return parse_list(cluster.ok("drover config --json --only " + key)).at(0);
  };
  cluster.ok("qmgr -c 'set queue batch resources_max.walltime = 7200'; drover reload");
  CHECK(setting("queues.batch.max_time").at("value") == R"("02:00:00")");
  CHECK_THAT(setting("queues.batch.max_time").at("source"), Contains(os::own_account().name));
  CHECK_THAT(setting("queues.batch.max_cores").at("source"), EndsWith("drover.toml:3"));
  CHECK(setting("queues.batch.grace").at("source") == "default");

  cluster.ok(
      "drover config unset queues.batch.max_cores; drover submit --cores 4 --time 2h -- true");
  cluster.ok("drover config reset --all; drover config set queues.batch.max_memory 1G");
  CHECK(setting("queues.batch.max_time").at("value") == R"("1h")");
  CHECK_THAT(cluster.refused("drover submit --mem 2G -- true"), Contains("1G"));
  CHECK_THAT(cluster.refused("drover config set queues.batch.max_tim 1h"), Contains("max_tim"));
  CHECK_THAT(cluster.refused("drover config set mail.sendmail /bin/sh"), Contains("drover.toml"));
}

TEST_CASE("qmgr refuses or warns by name") {
  const Cluster cluster;
  CHECK_THAT(cluster.refused("qmgr -c 'set server colour = red'"), Contains("'colour'"));
  CHECK(cluster.sh("qmgr -c 'set queue nowhere enabled = True'").status == 172);
  CHECK(cluster.sh("qmgr -c 'set queue batch enabled = perhaps'").status == 168);
  CHECK_THAT(cluster.sh("qmgr -c 'set server log_events = 511'").err, Contains("has no effect"));
  CHECK_THAT(cluster.ok("qmgr -c 'list server'"), Contains("\tlog_events = 511"));
}

TEST_CASE("queues are closed, stopped and opened again") {
  const Cluster cluster;
  cluster.ok("qdisable batch");
  CHECK(cluster.sh("echo true | qsub").status == 175);
  cluster.ok("qenable batch; qstop batch; echo true | qsub");
  CHECK_THAT(cluster.ok("qstat -q"), Contains("E S"));
  CHECK_THAT(cluster.ok("drover why 1"), Contains("stopped"));
  cluster.ok("qmgr -c 's s scheduling = False'; qstart batch");
  CHECK_THAT(cluster.ok("qstat -B"), EndsWith("Idle"));
  CHECK(cluster.state("1") == "queued");
  cluster.ok("qmgr -c 's s scheduling = True, next_job_number = 500'; drover wait 1");
  CHECK(cluster.ok("echo true | qsub") == pbs_id("500"));
}

TEST_CASE("pbsnodes shows nodes and takes them offline") {
  NEEDS_SITE();
  const Site site(2);
  site.as_manager("qmgr -c 'set node n2 np = 2, properties += fast'");
  site.as_ann("echo 'await go' | qsub -l nodes=1:ppn=2:fast");
  REQUIRE(site.reaches("1", "running"));
  CHECK_THAT(site.as_ann("pbsnodes :fast"),
             StartsWith("n2\n     state = job-exclusive\n     power_state = Running\n     np = 2\n"
                        "     properties = fast\n     ntype = cluster\n     jobs = 0-1/1.head\n"));
  CHECK_THAT(site.as_ann("pbsnodes -x n1"), Contains("<Data><Node><name>n1</name><state>free<"));
  CHECK(site.as_ann("pbsnodes -l").empty());

  site.as_manager("pbsnodes -o -N 'bad fan' n1");
  CHECK(site.as_ann("pbsnodes -l -n") == fmt::format("{:20} {:26} bad fan", "n1", "offline"));
  site.as_ann("echo true | qsub");
  CHECK(site.job("2").at("state") == "queued");
  site.as_manager("pbsnodes -c n1");
  CHECK(site.ended("2").at("hosts") == R"(["n1"])");
  CHECK_THAT(site.refused(site.at("login", "ann", "pbsnodes n9")), Contains("Unknown node"));
}

TEST_CASE("the submit filter rewrites or refuses a script") {
  const Cluster cluster;
  cluster.write("filter", R"(#!/bin/sh
case "$*" in *banned*) echo 'not that name' >&2; exit 1;; esac
echo '#PBS -A filtered'; cat
)");
  cluster.ok(R"(sed -i "1i submit_filter = \"$PWD/filter\"" $DROVER_DIR/host.toml)");
  cluster.ok("echo true | qsub");
  CHECK(cluster.job("1").at("account") == "filtered");
  CHECK_THAT(cluster.refused("echo true | qsub -N banned"),
             Contains("not that name") && Contains("administratively rejected"));
}

}  // namespace drover::test
