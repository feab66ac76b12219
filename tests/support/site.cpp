#include "tests/support/site.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "agent/slot/posix/cgroup.hpp"
#include "core/base/text.hpp"
#include "os/process.hpp"

namespace drover::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kAccounts = R"(root:x:0:0::/root:/bin/bash
nobody:x:65534:65534::/nonexistent:/usr/sbin/nologin
drover:x:900:900::/var/lib/drover:/bin/sh
ann:x:2001:2001::/home/ann:/bin/bash
bob:x:2002:2002::/home/bob:/bin/bash
olga:x:2003:2003::/home/olga:/bin/bash
mia:x:2004:2004::/home/mia:/bin/bash
)";
constexpr std::string_view kGroups = R"(root:x:0:
nogroup:x:65534:
drover:x:900:
ann:x:2001:
bob:x:2002:
olga:x:2003:
mia:x:2004:
physics:x:3000:ann
)";

/// Starts a child that dies with this process, so that even a test that is killed leaves nothing
/// behind.
pid_t start_dying_with_parent(const std::string& command) {
  return os::spawn({.arguments = {"/bin/bash", "-c", command},
                    .descriptors = {-1, -1, STDERR_FILENO},
                    .environment = {{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}}})
      .value();
}

void clear_cgroups(const os::Path& cgroup) {
  for (const auto& entry : fs::directory_iterator(cgroup)) {
    if (entry.is_directory()) {
      clear_cgroups(entry);
    }
  }
  Cgroup::at(cgroup)->clear();
}

}  // namespace

bool Site::is_possible() {
  return ::geteuid() == 0 &&
         Sandbox()
                 .sh("PATH=$PATH:/usr/sbin; type nsenter setpriv && unshare -nmupfC sh -c "
                     "'ip link add name switch type bridge && nft add table inet probe'")
                 .status == 0;
}

Site::Site(size_t nodes, const std::string& configuration, const std::string& settings,
           const os::Path& programs)
    : programs_(programs.empty() ? os::sibling_program("") : programs) {
  ok("chmod 755 .. ../bin && chmod 777 . && mkdir ../programs");
  cgroup_ = CgroupHome::prepare_v2(root().filename()).value_or(CgroupHome{}).path;
  switch_ = start_dying_with_parent(
      fmt::format("exec setpriv --pdeathsig KILL unshare --net sh -c 'ip link add name switch up "
                  "type bridge; touch {}/switch; exec sleep infinity'",
                  root().string()));
  REQUIRE(appears("../switch"));
  boot("head");
  write(file_on("head", "/var/lib/drover/drover.toml"),
        fmt::format("operators = [\"olga\"]\nmanagers = [\"mia\"]\nshared_paths = [\"{}\"]\n{}",
                    work().string(), configuration));
  as_root("head", "chown -R drover: /var/lib/drover");
  ok(at("head", "drover", "drover server init"));
  boot("login");
  as_root("login", "drover join " + as_manager("drover token --role login"));
  for (size_t node = 1; node <= nodes; ++node) {
    add_node(fmt::format("n{}", node), settings);
  }
}

Site::~Site() {
  for (const auto& [name, host] : hosts_) {
    power_off(name);
    for (const char* log : {"server.log", "door.log", "agent.log", "gate.log"}) {
      CHECK_THAT(read(file_on(name, "/var/lib/drover") / log),
                 !Contains("Sanitizer: ") && !Contains("runtime error") && !Contains("Assertion"));
    }
  }
  ::kill(switch_, SIGKILL);
  os::reap(switch_, true);
  if (has_cgroups()) {
    clear_cgroups(cgroup_);
  }
}

void Site::prepare_files(const std::string& host) const {
  write(file_on(host, "/passwd"), std::string(kAccounts));
  write(file_on(host, "/group"), std::string(kGroups));
  write(file_on(host, "/hosts"), "127.0.0.1 localhost\n");
  if (has_cgroups()) {
    write(file_on(host, "/has_cgroup"), "");
  }
  ok(
      fmt::format("cd {} && mkdir -p home var/lib && mkdir -m 1777 tmp && n=2000 && for user in "
                  "ann bob olga mia; do "
                  "install -d -m 700 -o $((++n)) -g $n home/$user; echo 'PATH=$PATH:/mnt/bin' > "
                  "home/$user/.profile; done",
                  file_on(host, "/").string()));
}

void Site::boot(const std::string& host) {
  const auto [entry, is_new] = hosts_.try_emplace(host, Host{.number = hosts_.size() + 1});
  if (is_new) {
    prepare_files(host);
  }
  fs::remove(file_on(host, "/booted"));
  Host& own = entry->second;
  own.holder = start_dying_with_parent(fmt::format(
      "{}exec setpriv --pdeathsig KILL unshare --net --uts --ipc --cgroup --pid --mount-proc "
      "--kill-child {} {} {} {} 2>{}",
      has_cgroups()
          ? fmt::format("mkdir -p {0}; echo $$ > {0}/cgroup.procs; ", (cgroup_ / host).string())
          : "",
      shell_word(DROVER_TEST_SOURCES "/support/boot-host"), host, root().string(),
      shell_word(programs_.native()), file_on(host, "/boot.log").string()));
  const bool has_booted = appears(file_on(host, "/booted"));
  INFO(read(file_on(host, "/boot.log")));
  REQUIRE(has_booted);
  own.init = std::stoi(ok(fmt::format("pgrep -P {}", own.holder)));
  ok(
      fmt::format("nsenter -t {0} -n ip link add port{1} up master switch type veth peer eth0 "
                  "address 02:00:00:00:00:{2:02x} netns {3}",
                  switch_, ++boots_, own.number, own.init));
  as_root(host,
          fmt::format("ip address add {}/24 dev eth0 && ip link set eth0 up", address_of(host)));
}

void Site::power_off(const std::string& host) {
  Host& own = hosts_.at(host);
  if (own.holder != 0) {
    // The network link is removed first, so that the other hosts see no connection close, as after
    // a real power cut.
    std::ignore = sh(at(host, "root", "ip link delete eth0"));
    ::kill(own.init == 0 ? own.holder : own.init, SIGKILL);
    os::reap(std::exchange(own.holder, 0), true);
  }
}

void Site::add_node(const std::string& host, const std::string& settings) {
  boot(host);
  const bool is_sized = settings.find("slots") != std::string::npos;
  write(file_on(host, "/var/lib/drover/host.toml"),
        (is_sized ? "" : "slots = 4\nmemory = \"8G\"\n") + settings);
  as_root(host, "drover join " + as_manager("drover token"));
}

void Site::cut_off(const std::string& host) const {
  as_root(host,
          "nft 'add table inet cut; add chain inet cut in { type filter hook input priority 0; "
          "policy drop; }; "
          "add chain inet cut out { type filter hook output priority 0; policy drop; }'");
}

void Site::reconnect(const std::string& host) const { as_root(host, "nft delete table inet cut"); }

std::string Site::at(const std::string& host, const std::string& user,
                     const std::string& command) const {
  return fmt::format(
      "nsenter -t {0} --all setpriv --reuid {1} --regid {1} --init-groups env -i -C {2} "
      "HOME=/home/{1} SHELL=/bin/bash TZ=UTC "
      "TERM=xterm HWLOC_COMPONENTS=-pci PATH=/mnt/programs:/mnt/bin:/usr/sbin:/usr/bin:/sbin:/bin "
      "bash -c {3}",
      hosts_.at(host).init, user, work().string(), shell_word(command));
}

Fields Site::job(const std::string& id) const {
  return parse_list(as_ann("drover jobs --json " + shell_word(id))).at(0);
}

Fields Site::ended(const std::string& id) const {
  const Ran ran = sh(at("login", "ann", "drover wait --json " + shell_word(id)));
  INFO(ran.err);
  return parse_list(ran.out).at(0);
}

bool Site::reaches(const std::string& id, const std::string& state) const {
  return eventually([&] { return job(id).at("state") == state; });
}

Fields Site::node(const std::string& name) const {
  for (const Fields& node : parse_list(as_ann("drover nodes --json"))) {
    if (node.at("name") == name) {
      return node;
    }
  }
  return {};
}

bool Site::node_reaches(const std::string& name, const std::string& state) const {
  return eventually([&] { return node(name)["state"] == state; });
}

bool Site::appears(const std::string& file) const {
  return eventually([&] { return exists(file); });
}

void Site::kill(const std::string& host, const std::string& daemon) const {
  as_root(host, fmt::format("pid=$(cat /var/lib/drover/{}.pid); kill -9 $pid; while [ -e "
                            "/proc/$pid ]; do sleep 0.01; done",
                            daemon));
}

std::string Site::address_of(const std::string& host) const {
  return fmt::format("10.77.0.{}", hosts_.at(host).number);
}

os::Fd Site::network_of(const std::string& host) const {
  return os::open(fmt::format("/proc/{}/ns/net", hosts_.at(host).init), O_RDONLY).value();
}

os::Path Site::file_on(const std::string& host, const std::string& path) const {
  return root() / "hosts" / (host + path);
}

}  // namespace drover::test
