#include "bench/simulated/scratch_servers.hpp"

#include <nlohmann/json.hpp>
#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "config/toml_reader.hpp"
#include "core/base/text.hpp"
#include "os/network.hpp"
#include "os/process.hpp"
#include "transport/crypto.hpp"
#include "transport/enrolment.hpp"

namespace drover::bench {
namespace {

std::string standby_named(size_t number) { return fmt::format("standby-{}", number); }

/// Each benchmark has addresses of its own, so the usual ports are free on them.
std::string loopback_address(size_t number) {
  static const uint64_t kNetwork = random_bits();
  return fmt::format("127.{}.{}.{}", 1 + (kNetwork % 250), (kNetwork >> 8U) % 256, number + 1);
}

}  // namespace

ScratchServers::~ScratchServers() {
  standbys_.clear();
  if (etcd_) {
    ::kill(*etcd_, SIGKILL);
    os::reap(*etcd_, true);
  }
}

Result<> ScratchServers::prepare_first() {
  DROVER_TRY(const ClusterFolder folder, first_->folder());
  const std::string address = loopback_address(0);
  DROVER_CHECK(change_settings(folder.server_config(),
                               {{"listen", toml_text(address)}, {"allow_root", "true"}},
                               S_IRUSR | S_IWUSR));
  return change_host_settings(
      folder, shared_host_settings(os::host_name(), {address}, os::host_name(), true), false);
}

Result<std::string> ScratchServers::start_etcd() {
  const std::optional<os::Path> program =
      os::find_program("etcd", os::variable("PATH").value_or(""));
  if (!program) {
    return fail(Fault::unsupported, "standbys need the program etcd; install etcd-server");
  }
  std::string clients = fmt::format("http://{}:2379", loopback_address(0));
  const std::string peers = fmt::format("http://{}:2380", loopback_address(0));
  DROVER_TRY(etcd_, os::spawn({{*program, "--data-dir", first_->scratch().path() / "etcd",
                                "--listen-client-urls", clients, "--advertise-client-urls", clients,
                                "--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers,
                                "--initial-cluster", "default=" + peers},
                               {-1, -1, -1}}));
  return clients;
}

Result<> ScratchServers::add_standbys(const Simulation& simulation) {
  if (simulation.standbys.value_or(0) == 0) {
    return {};
  }
  DROVER_TRY(const std::string endpoint, start_etcd());
  DROVER_CHECK(first_->drover({"server", "etcd", endpoint}));
  for (size_t number = 1; number <= *simulation.standbys; ++number) {
    const ScratchFolder& scratch = first_->scratch();
    ClusterUnderTest& standby =
        standbys_.emplace_back(scratch.path() / standby_named(number), scratch);
    DROVER_TRY(const std::string made, first_->drover({"token", "--role", "server", "--json"}));
    // Its advice about other users does not apply here, so it is not shown.
    DROVER_CHECK(run_program(
        "/dev/null",
        {os::sibling_program("drover"), "server", "join", nlohmann::json::parse(made).at("token"),
         "--no-start", "--name", standby_named(number), "--address", loopback_address(number)},
        standby.environment(), -1));
    DROVER_TRY(const ClusterFolder folder, standby.folder());
    DROVER_CHECK(
        change_host_settings(folder, {{"listen", toml_text(loopback_address(number))}}, false));
    standby.delay_syncs(simulation.sync_delay + simulation.standby_delay);
    DROVER_CHECK(standby.start({}));
  }
  return await_all_in_step();
}

Result<> ScratchServers::await_all_in_step() const {
  using namespace std::chrono_literals;
  for (const auto deadline = os::steady_now() + 10min; os::steady_now() < deadline;
       std::this_thread::sleep_for(100ms)) {
    DROVER_CHECK(check_not_interrupted());
    DROVER_TRY(const ServersView servers, view());
    if (servers.copies() == standbys_.size() + 1) {
      return {};
    }
  }
  return fail(Fault::system, "the standbys did not get in step");
}

Result<ServersView> ScratchServers::view() const {
  DROVER_TRY(Client client, first_->connect());
  return client.call<ClusterView>(DescribeCluster{}).map([](const ClusterView& cluster) {
    return cluster.servers;
  });
}

const ClusterUnderTest& ScratchServers::named(const std::string& name) const {
  for (size_t number = 1; number <= standbys_.size(); ++number) {
    if (name == standby_named(number)) {
      return standbys_[number - 1];
    }
  }
  return *first_;
}

}  // namespace drover::bench
