#include <algorithm>
#include <functional>

#include "core/base/text.hpp"
#include "tests/support/random.hpp"
#include "tests/support/replicated_site.hpp"

namespace drover::test {
namespace {

/// Inflicts faults on three servers, while the login host submits jobs that note their ids.
class FaultRun {
 public:
  FaultRun() : site_(2, "accounting = \"accounts\"\n") {
    site_.write("job", "#!/bin/sh\nsleep 0.1; echo $DROVER_JOB_ID >> ran\n");
    site_.write("stream",
                "until [ -e enough ]; do drover submit --output /dev/null job >> printed || echo "
                ">> refused; "
                "sleep 0.05; done; touch over\n");
    site_.as_ann("setsid sh stream </dev/null >/dev/null 2>&1 &");
    await_more_jobs();
  }

  static constexpr size_t kKinds = 7;

  void inflict(size_t kind) {
    constexpr std::array<void (FaultRun::*)(), kKinds> kFaults = {
        &FaultRun::kill_leader,   &FaultRun::stop_leader, &FaultRun::cut_leader_off,
        &FaultRun::cut_one_way,   &FaultRun::wipe_leader, &FaultRun::kill_both_leaders,
        &FaultRun::take_etcd_away};
    INFO("the fault of kind " << kind);
    leader_ = site_.leader();
    (this->*kFaults.at(kind))();
    REQUIRE(site_.all_get_in_step());
    await_more_jobs();
  }

  void check_each_job_ran_once() const {
    site_.write("enough", "");
    REQUIRE(site_.appears("over"));
    CHECK_FALSE(site_.exists("refused"));
    site_.as_ann("drover wait");
    const std::string printed = site_.ok("sort -n printed");
    CHECK(site_.ok("sort -n ran") == printed);
    CHECK(site_.as_ann("drover jobs --all --ids | sort -n") == printed);
    for (const char* host : ReplicatedSite::kServers) {
      INFO("the accounting log of " << host);
      CHECK(eventually([&] {
        return site_.as_root(host,
                             "cat /var/lib/drover/accounts/* | grep ';E;' | cut -d';' -f3 | cut "
                             "-d. -f1 | sort -n") == printed;
      }));
    }
  }

 private:
  /// Waits until a job that is submitted from now on has run.
  void await_more_jobs() const {
    const auto ahead = std::ranges::count(site_.read("printed"), '\n') + 3;
    REQUIRE(eventually([&] { return std::ranges::count(site_.read("ran"), '\n') >= ahead; }));
  }

  void await_new_leader() const {
    REQUIRE(eventually([&] { return site_.leader() != leader_; }));
    await_more_jobs();
  }

  [[nodiscard]] std::vector<std::string> standbys() const {
    std::vector<std::string> others(ReplicatedSite::kServers.begin(),
                                    ReplicatedSite::kServers.end());
    std::erase(others, leader_);
    return others;
  }

  void kill_leader() {
    site_.kill(leader_, "server");
    await_new_leader();
    site_.start_server(leader_);
  }

  void stop_leader() {
    site_.signal_server(leader_, "STOP");
    await_new_leader();
    site_.signal_server(leader_, "CONT");
  }

  /// The node n2 can then reach only the old leader.
  void cut_leader_off() {
    std::vector<std::string> cut = standbys();
    for (const std::string& other : cut) {
      site_.deafen(other, {leader_, "n2"});
    }
    cut.emplace_back("n1");
    site_.deafen(leader_, cut);
    REQUIRE(eventually([&] { return site_.leader() != leader_; }));
    const std::string probe = site_.as_ann("drover submit --output /dev/null job | tee -a printed");
    CHECK(site_.ended(probe).at("hosts") == R"(["n1"])");
    std::ranges::for_each(ReplicatedSite::kServers, [&](const char* host) { site_.heal(host); });
  }

  void cut_one_way() {
    site_.deafen(leader_, standbys());
    await_new_leader();
    site_.heal(leader_);
  }

  void wipe_leader() {
    site_.kill(leader_, "server");
    site_.as_root(leader_, "cd /var/lib/drover && rm -r store accounts scribe.state");
    await_new_leader();
    site_.start_server(leader_);
  }

  void kill_both_leaders() {
    const std::string of_etcd = site_.etcd_leader();
    site_.signal_server(leader_, "STOP");
    site_.kill_etcd(of_etcd);
    site_.kill(leader_, "server");
    await_new_leader();
    site_.start_etcd(of_etcd);
    site_.start_server(leader_);
  }

  void take_etcd_away() {
    const auto is_missed = [&] {
      return site_.sh(site_.at("login", "ann", "drover server list")).err.find("etcd") !=
             std::string::npos;
    };
    std::ranges::for_each(ReplicatedSite::kServers,
                          [&](const char* host) { site_.kill_etcd(host); });
    REQUIRE(eventually(is_missed));
    await_more_jobs();
    CHECK(site_.leader() == leader_);
    std::ranges::for_each(ReplicatedSite::kServers,
                          [&](const char* host) { site_.start_etcd(host); });
    REQUIRE(eventually(std::not_fn(is_missed)));
  }

  ReplicatedSite site_;
  std::string leader_;
};

}  // namespace

TEST_CASE("every printed id runs once through each kind of fault of the leader and of etcd") {
  NEEDS_ETCD();
  FaultRun run;
  for (size_t kind = 0; kind < FaultRun::kKinds; ++kind) {
    run.inflict(kind);
  }
  run.check_each_job_ran_once();
}

TEST_CASE("every printed id runs once through fifty faults from a seed", "[.][failover]") {
  NEEDS_ETCD();
  Random random(Catch::rngSeed());
  FaultRun run;
  for (int fault = 0; fault < 50; ++fault) {
    run.inflict(random.between(0, FaultRun::kKinds - 1));
  }
  run.check_each_job_ran_once();
}

}  // namespace drover::test
