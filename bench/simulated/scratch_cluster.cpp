#include "bench/simulated/scratch_cluster.hpp"

#include <algorithm>
#include <thread>

#include "bench/harness/cleanup.hpp"
#include "bench/harness/measurement.hpp"
#include "config/toml_reader.hpp"
#include "os/host.hpp"
#include "transport/curve_keys.hpp"
#include "transport/listener.hpp"

namespace drover::bench {
namespace {

using namespace std::chrono_literals;

/// Adds a shared cluster's default lease to the configuration, unless the scenario sets one.
Result<std::string> server_config(const std::string& wanted) {
  DROVER_TRY(const TomlReader settings, TomlReader::parse(wanted, "config"));
  const bool has_lease = std::ranges::any_of(
      settings.list(), [](const Setting& setting) { return setting.key.front() == "lease"; });
  return has_lease ? wanted : with_setting(wanted, "lease", R"("30m")");
}

}  // namespace

Result<std::unique_ptr<ScratchCluster>> ScratchCluster::create(const os::Path& parent,
                                                               const Simulation& simulation,
                                                               uint32_t most_jobs) {
  // The server's own host has two keys, and the login host has one.
  constexpr size_t kOtherConnections = 3;
  if (const Result<> room =
          check_room_for_connections(simulation.nodes + kOtherConnections, most_open_files());
      !room) {
    return fail_at(fmt::format("cannot simulate {} nodes", simulation.nodes), room.error());
  }
  DROVER_TRY(ScratchFolder scratch, ScratchFolder::create(parent));
  DROVER_TRY(ClusterFolder folder, ClusterFolder::create(scratch.path() / kClusterFolder));
  auto cluster = std::make_unique<ScratchCluster>(std::move(scratch), std::move(folder));
  DROVER_CHECK(cluster->start(simulation, most_jobs));
  return cluster;
}

ScratchCluster::ScratchCluster(ScratchFolder scratch, ClusterFolder folder)
    : scratch_(std::move(scratch)), folder_(std::move(folder)), target_(folder_.path(), scratch_) {}

/// Makes keys for the agents and for one login host, and returns those of the login host.
Result<ConnectionKeys> ScratchCluster::write_keys(uint32_t nodes) {
  DROVER_CHECK(ensure_keys(folder_, os::host_name(), false));
  DROVER_TRY(const KeyPair server, load_server_key(folder_));
  DROVER_TRY(KeyList keys, load_key_list(folder_));
  std::string secrets = server.public_key;
  for (uint32_t node = 0; node < nodes; ++node) {
    const KeyPair agent = make_key_pair();
    keys.hosts.push_back({.name = node_named(node), .agent_key = agent.public_key});
    secrets += "\n" + agent.secret_key;
  }
  const KeyPair login = make_key_pair();
  keys.hosts.push_back({"simulated-login", HostRole::login, login.public_key});
  DROVER_CHECK(save_key_list(folder_, keys));
  DROVER_CHECK(scratch_.write(std::string(kAgentKeysFile), secrets));
  return ConnectionKeys{login, server.public_key};
}

Result<> ScratchCluster::start(const Simulation& simulation, uint32_t most_jobs) {
  DROVER_TRY(const std::string config, server_config(simulation.config));
  DROVER_CHECK(os::replace_file(folder_.server_config(), config));
  DROVER_CHECK(os::replace_file(folder_.host_config(), ""));
  DROVER_TRY(const ConnectionKeys connection_keys, write_keys(simulation.nodes));
  target_.delay_syncs(simulation.sync_delay);
  DROVER_CHECK(simulation.standbys ? servers_.prepare_first() : Result<>{});
  DROVER_CHECK(target_.start({}));
  DROVER_CHECK(servers_.add_standbys(simulation));
  DROVER_TRY(const HostSettings host, load_host_settings(folder_));
  DROVER_TRY(Scoreboard created, Scoreboard::create(scratch_.path() / kScoreboardFile, most_jobs));
  agents_.emplace(scratch_.path(), simulation, std::move(created));
  client_.emplace(KnownServers(folder_, host, Port::door), connection_keys);
  DROVER_CHECK(client().call("nobody", ListJobs{}));
  // Agents that find the server's listen queue full keep trying, which takes the CPU from it.
  constexpr uint32_t kJoinTogether = 2000;
  for (uint32_t booted = 0; booted < simulation.nodes;) {
    booted = std::min(booted + kJoinTogether, simulation.nodes);
    DROVER_CHECK(agents().boot(booted));
    DROVER_CHECK(
        await("the agents to join", [&] { return scoreboard().totals().nodes_joined >= booted; }));
  }
  return {};
}

Result<> ScratchCluster::await(std::string_view what, const std::function<bool()>& has_happened) {
  constexpr Duration kPatience = 15min;
  for (const Stopwatch watch; !has_happened(); std::this_thread::sleep_for(2ms)) {
    DROVER_CHECK(check_not_interrupted());
    DROVER_CHECK(agents().check_is_running());
    if (watch.elapsed() > kPatience) {
      return fail(Fault::system, "waited {} for {}", format_duration(kPatience), what);
    }
  }
  return {};
}

Result<StateCounts> ScratchCluster::state_counts() const {
  DROVER_TRY(Client client, target_.connect());
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  StateCounts all;
  for (const QueueView& queue : cluster.queues) {
    all += queue.jobs;
  }
  return all;
}

Result<Memory> ScratchCluster::server_memory() const {
  return target_.pid_of(Daemon::server).and_then(memory_of);
}

Bytes ScratchCluster::store_size() const {
  Bytes size;
  for (const auto& entry : std::filesystem::directory_iterator(folder_.store())) {
    std::error_code gone;
    const uint64_t bytes = entry.file_size(gone);
    size.count += gone ? 0 : bytes;
  }
  return size;
}

}  // namespace drover::bench
