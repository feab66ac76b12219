#include "tests/support/replicated_site.hpp"

#include <algorithm>
#include <exception>

#include "core/base/text.hpp"

namespace drover::test {

ReplicatedSite::ReplicatedSite(size_t nodes, const std::string& configuration,
                               bool starts_replicated)
    : Site(nodes, configuration) {
  if (starts_replicated) {
    add_standbys();
  }
}

void ReplicatedSite::add_standbys() {
  boot("head2");
  boot("head3");
  // It runs the unit's own command line, as the unit's own user.
  write("../bin/systemctl", fmt::format(R"(#!/bin/sh
case "$*" in
  stop*) pkill -9 -x etcd; while pgrep -x etcd >/dev/null; do sleep 0.01; done ;;
  *is-active*) exit 3 ;;
  *) setsid runuser -u drover -- {} </dev/null >>/var/lib/etcd.log 2>&1 & ;;
esac
)",
                                        ok("sed -n 's/^ExecStart=//p' " DROVER_TEST_SOURCES
                                           "/../packaging/systemd/drover-etcd.service")));
  ok("chmod 755 ../bin/systemctl");
  const Ran made = set_up_etcd(
      fmt::format("{} {} {}", address_of("head"), address_of("head2"), address_of("head3")));
  INFO(made.out << made.err);
  REQUIRE(made.status == 0);
  for (const char* host : {"head2", "head3"}) {
    as_root(host, "install -d -o drover /var/lib/drover");
    CHECK_THAT(
        ok(at(host, "drover", "drover server join " + as_manager("drover token --role server"))),
        EndsWith("is a standby, and is in step."));
  }
}

ReplicatedSite::~ReplicatedSite() {
  if (std::uncaught_exceptions() > 0) {
    for (const char* host : kServers) {
      fmt::print("== {}\n{}", host,
                 sh("tail -n 40 " + file_on(host, "/var/lib/drover/server.log").string()).out);
    }
  }
}

Ran ReplicatedSite::set_up_etcd(const std::string& arguments) const {
  std::string ssh = "#!/bin/bash\ncase $1 in\n";
  for (const char* host : kServers) {
    ssh += fmt::format("root@{}) exec {} \"$2\" ;;\n", address_of(host),
                       at(host, "root", "eval \"$0\""));
  }
  write("../bin/ssh", ssh + "esac\nexit 255\n");
  return sh("chmod 755 ../bin/ssh && " DROVER_TEST_SOURCES "/../packaging/drover-etcd-setup " +
            arguments);
}

void ReplicatedSite::start_etcd(const std::string& host) const {
  as_root(host, "systemctl start drover-etcd");
}

void ReplicatedSite::kill_etcd(const std::string& host) const {
  as_root(host, "systemctl stop drover-etcd");
}

std::string ReplicatedSite::etcd_leader() const {
  std::string found;
  REQUIRE(eventually([&] {
    return std::ranges::any_of(kServers, [&](const char* host) {
      found = host;
      return sh(at(host, "root",
                   fmt::format("cd /var/lib/drover-etcd; curl -s --cacert ca.crt --cert member.crt "
                               "--key member.key "
                               "https://{}:15706/metrics | grep -x 'etcd_server_is_leader 1'",
                               address_of(host))))
                 .status == 0;
    });
  }));
  return found;
}

Fields ReplicatedSite::states() const {
  Fields states;
  for (const Fields& server : parse_list(as_ann("DROVER_PATIENCE=60 drover server list --json"))) {
    states[server.at("name")] = server.at("state");
  }
  return states;
}

std::string ReplicatedSite::leader() const {
  return parse_list(as_ann("DROVER_PATIENCE=60 drover server list --json")).at(0).at("name");
}

std::string ReplicatedSite::any_standby() const {
  return parse_list(as_ann("DROVER_PATIENCE=60 drover server list --json")).at(1).at("name");
}

bool ReplicatedSite::all_get_in_step() const {
  return eventually([&] {
    return std::ranges::all_of(
        states(), [](const auto& one) { return is_one_of(one.second, "leader in_step"); });
  });
}

void ReplicatedSite::start_server(const std::string& host) const {
  ok(at(host, "drover", "drover up"));
}

void ReplicatedSite::signal_server(const std::string& host, const std::string& signal) const {
  as_root(host, fmt::format("kill -{} $(cat /var/lib/drover/server.pid)", signal));
}

void ReplicatedSite::deafen(const std::string& host, const std::vector<std::string>& others) const {
  std::string rules =
      "add table inet deaf; add chain inet deaf in { type filter hook input priority 0; }";
  for (const std::string& other : others) {
    rules += fmt::format("; add rule inet deaf in ip saddr {} drop", address_of(other));
  }
  as_root(host, "nft " + shell_word(rules));
}

void ReplicatedSite::heal(const std::string& host) const { as_root(host, "nft flush ruleset"); }

}  // namespace drover::test
