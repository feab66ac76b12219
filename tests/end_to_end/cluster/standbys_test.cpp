#include <algorithm>

#include "tests/support/replicated_site.hpp"

namespace drover::test {
namespace {

std::string refusal(const Site& site, const std::string& host, const std::string& user,
                    const std::string& command) {
  return site.refused(site.at(host, user, command));
}

}  // namespace

TEST_CASE("hosts, guests and the API follow the leader when its host is lost") {
  NEEDS_ETCD();
  ReplicatedSite site(1, "web = \"127.0.0.1:15710\"\n");
  site.boot("laptop");
  site.ok(site.at("laptop", "bob", "drover join " + site.as_manager("drover token --user bob")));
  const std::string token = site.as_ann("drover web token ci --for root");
  const std::string api =
      "curl -sf -H 'Authorization: Bearer " + token + "' http://127.0.0.1:15710/";
  site.as_ann(
      "drover submit -- sh -c 'touch began; await go; echo $DROVER_ATTEMPT > attempt'; await "
      "began");
  site.as_ann("setsid sh -c 'drover wait 1 && touch waited' </dev/null >/dev/null 2>&1 &");
  site.as_ann(
      "setsid sh -c 'drover shell -- sh -c \"touch inside; await go; echo bye\" > said' </dev/null "
      ">/dev/null 2>&1 &");
  REQUIRE(site.appears("inside"));
  const std::string spare = site.as_manager("drover token");
  CHECK_THAT(site.as_root("head2", api + "metrics"), Contains("drover_store_copies 3"));

  site.power_off("head");
  REQUIRE(eventually([&] { return site.leader() != "head"; }));
  site.write("go", "");
  CHECK(site.appears("waited"));
  CHECK(site.read("attempt") == "1\n");
  CHECK(site.comes_to_hold("said", "bye"));
  CHECK(site.as_ann("qsub <<< true") == "3.head");
  CHECK(site.ok(site.at("laptop", "bob", "drover submit --output /dev/null -- true")) == "4");
  CHECK(eventually([&] {
    return site.as_root("head2", api + "metrics").find("drover_store_copies 2") !=
           std::string::npos;
  }));

  // A host remembers the servers, and a token names them all.
  site.as_root("n1", "drover down && drover up");
  site.boot("n2");
  site.as_root("n2", "drover join " + spare);
  CHECK(site.node_reaches("n2", "up"));
}

TEST_CASE("keys and the configuration are the same on the next leader") {
  NEEDS_ETCD();
  const ReplicatedSite site(2);
  site.as_manager(
      "drover token && drover keys revoke n2 && drover config set queues.batch.max_time 2h");
  site.as_root("head",
               "echo '[queues.short]' >> /var/lib/drover/drover.toml; echo '[queues.batch]' >> "
               "/var/lib/drover/drover.toml");
  site.as_manager("drover reload");
  site.as_root("head2", "echo 'not even TOML' >> /var/lib/drover/drover.toml");
  CHECK(site.as_manager("drover server switch head2") == "head2 is the leader.");

  CHECK_THAT(site.as_manager("drover keys"), !Contains("n2") && Contains("(token)"));
  CHECK_THAT(refusal(site, "n2", "root", "drover up"), Contains("refused this host's key"));
  CHECK_THAT(site.as_ann("drover queues"), Contains("short"));
  CHECK_THAT(site.as_manager("drover config --only queues.batch.max_time"), Contains("2h"));
  CHECK_THAT(site.as_root("head2", "cat /var/lib/drover/drover.toml.old"),
             Contains("not even TOML"));
  CHECK_THAT(site.as_manager("drover audit"), Contains("switch to the server head2"));
  CHECK(site.all_get_in_step());
  CHECK_THAT(site.sh(site.at("head", "mia", "drover reload")).err, Contains("head is a standby"));
}

TEST_CASE("standbys follow a rotation of the server's key, and take over the hook and budgets") {
  NEEDS_ETCD();
  const ReplicatedSite site(1, "[accounts.physics]\nbudget = true\nallow = [\"ann\"]\n");
  site.write(site.file_on("head", "/var/lib/drover/hook.lua"),
             "function check(job) job.account = 'physics'; job.time = 1 * hours end");
  site.as_manager("drover reload && drover deposit physics 10 && drover keys rotate --server");
  site.as_ann("drover run -- true");
  REQUIRE(site.all_get_in_step());
  site.kill("head", "server");
  site.as_ann("drover run -- true");
  CHECK(site.as_ann("drover statement physics --csv | grep -c charge") == "2");
}

TEST_CASE("servers are switched, removed and joined again, and mistakes are refused") {
  NEEDS_ETCD();
  ReplicatedSite site(0);
  CHECK_THAT(refusal(site, "login", "ann", "drover server switch"), Contains("only a manager"));
  CHECK_THAT(refusal(site, "head", "mia", "drover server switch n9"),
             Contains("there is no server"));
  CHECK_THAT(refusal(site, "head2", "mia", "drover server remove head"), Contains("is the leader"));
  CHECK_THAT(refusal(site, "head", "drover", "drover server etcd --off"),
             Contains("remove the standbys"));
  site.boot("other");
  CHECK_THAT(refusal(site, "other", "root",
                     "drover join " + site.as_manager("drover token --role server")),
             Contains("use 'drover server join'"));
  CHECK_THAT(refusal(site, "other", "root",
                     "drover server join " + site.as_manager("drover token --role admin")),
             Contains("--role server"));
  CHECK_THAT(site.set_up_etcd("10.77.0.1 10.77.0.3 10.77.0.4").err,
             Contains("has a member already"));

  site.as_manager("drover server remove head3");
  CHECK(site.states() == Fields{{"head", "leader"}, {"head2", "in_step"}});
  CHECK(eventually(
      [&] { return site.sh(site.at("head3", "root", "pgrep -x drover-server")).status != 0; }));
  site.kill("head2", "server");
  REQUIRE(eventually([&] { return site.states().at("head2") == "away"; }));
  CHECK_THAT(site.sh(site.at("head", "drover", "drover doctor")).out,
             Contains("only one copy of the jobs is left"));
  CHECK_THAT(refusal(site, "head", "mia", "drover server switch head2"),
             Contains("not a standby that is in step"));
  site.start_server("head2");
  site.ok(site.at("head3", "drover",
                  "drover server join " + site.as_manager("drover token --role server")));
  CHECK(site.all_get_in_step());

  REQUIRE(site.set_up_etcd("--again 10.77.0.1 10.77.0.3 10.77.0.4").status == 0);
  REQUIRE(eventually(
      [&] { return site.sh(site.at("head", "mia", "drover server switch head3")).status == 0; }));
  site.ok(site.at(
      "head3", "drover",
      "drover server remove head && drover server remove head2 && drover server etcd --off"));
  CHECK_THAT(refusal(site, "login", "ann", "drover server list"),
             Contains("one server, and no etcd"));
  site.as_root("login", "drover down && drover up");
}

TEST_CASE("a standby that is elected and cannot serve leaves the lead to another") {
  NEEDS_ETCD();
  const ReplicatedSite site(0);
  site.ok(
      site.at("head2", "drover", "prlimit --nofile=105 --pid $(cat /var/lib/drover/server.pid)"));
  CHECK_THAT(refusal(site, "head", "mia", "drover server switch head2"), Contains("head2"));
  CHECK(site.leader() != "head2");
}

TEST_CASE("a server that is not in step does not lead, and says which one to start") {
  NEEDS_ETCD();
  const ReplicatedSite site(0);
  site.ok(site.at("head3", "drover", "drover down"));
  site.as_ann("drover submit --hold -- true");
  for (const char* host : {"head2", "head"}) {
    site.ok(site.at(host, "drover", "drover down"));
  }
  for (const std::string& said : {refusal(site, "head3", "drover", "drover up"),
                                  site.sh(site.at("head3", "drover", "drover doctor")).out}) {
    CHECK_THAT(said,
               Contains("not in step. head was the last leader") && Contains("TCP port 15704"));
  }
  site.start_server("head");
  CHECK(site.job("1").at("state") == "held");
}

TEST_CASE("a switch waits for the mail that is being sent, and does not repeat it") {
  NEEDS_ETCD();
  const ReplicatedSite site(1);
  const std::string work = site.work();
  site.write("../bin/sendmail",
             fmt::format("#!/bin/sh\ncd {}; grep ^Subject >> mailed; /mnt/bin/await sent\n", work));
  site.ok("chmod 755 ../bin/sendmail; touch mailed; chmod 666 mailed");
  site.as_ann("drover run --mail end -- true");
  REQUIRE(site.comes_to_hold("mailed", "Subject"));
  site.as_manager(
      "drover server switch head2 & drover server list; drover server list; touch sent; wait $!");
  site.as_ann("drover run --mail end -- true");
  REQUIRE(site.comes_to_hold("mailed", "JOB 2"));
  CHECK(site.ok("wc -l < mailed") == "2");
}

TEST_CASE("with min_copies no job is taken while the leader alone would have it") {
  NEEDS_ETCD();
  const ReplicatedSite site(1, "min_copies = 2\n");
  site.kill("head2", "server");
  CHECK(site.as_ann("drover submit --hold -- true") == "1");
  site.kill("head3", "server");
  site.as_ann("setsid sh -c 'drover submit --hold -- true > second' </dev/null >/dev/null 2>&1 &");
  REQUIRE(eventually([&] {
    return site.sh(site.at("login", "ann", "drover server list")).err.find("changes wait") !=
           std::string::npos;
  }));
  CHECK(site.as_ann("drover jobs --ids") == "1");
  CHECK_THAT(refusal(site, "head", "mia", "drover token"), Contains("changes wait for a standby"));
  CHECK(site.read("second").empty());
  GENERATE(true, false) ? site.start_server("head2")
                        : void(site.as_manager("drover config set min_copies 1"));
  CHECK(site.comes_to_hold("second", "2\n"));
}

TEST_CASE("a standby's backup has the accounting logs, and is restored as a single server") {
  NEEDS_ETCD();
  const ReplicatedSite site(1, "accounting = \"accounts\"\n");
  const auto on_standby = [&](const std::string& command) {
    return site.at("head2", "drover", command);
  };
  site.as_ann("drover run -- true && drover submit --hold -- true");
  REQUIRE(eventually([&] {
    return site.sh(on_standby("grep ';E;1.head' /var/lib/drover/accounts/*")).status == 0;
  }));
  CHECK_THAT(site.ok(on_standby("drover backup /tmp/saved")),
             Contains("1 live job and 1 ended job"));

  site.ok(on_standby("drover down"));
  CHECK_THAT(site.refused(on_standby("drover restore /tmp/saved")),
             Contains("the server on head is running"));
  for (const char* host : {"head3", "head"}) {
    site.ok(site.at(host, "drover", "drover down"));
  }
  CHECK_THAT(site.ok(on_standby("rm -r /var/lib/drover/accounts; drover restore /tmp/saved")),
             Contains("Brought back 1 accounting log") && Contains("now the only server"));
  site.start_server("head2");
  CHECK(site.job("2").at("state") == "held");
  CHECK(site.ok(on_standby("grep -c ';E;1.head' /var/lib/drover/accounts/*")) == "1");
}

TEST_CASE("backups with --keep leave only the latest, and touch nothing else") {
  const Cluster cluster;
  cluster.ok(
      "mkdir -p saved/drover-20260101T000000Z && drover backup saved/drover-20260102T000000Z && "
      "drover backup saved/drover-20260103T000000Z && drover backup saved/by-hand");
  CHECK_THAT(cluster.ok("drover backup --keep 2 saved"),
             EndsWith("Removed saved/drover-20260102T000000Z."));
  CHECK_THAT(
      cluster.ok("ls saved"),
      Matches(
          "by-hand\ndrover-20260101T000000Z\ndrover-20260103T000000Z\ndrover-[0-9]{8}T[0-9]{6}Z"));
  CHECK_THAT(cluster.refused("drover backup --keep 2 missing"), Contains("there is no folder"));
}

}  // namespace drover::test
