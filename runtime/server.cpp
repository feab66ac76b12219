#include "runtime/server.hpp"

#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>

#include "actors/system/actor_registry.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"
#include "runtime/gateway/gateway.hpp"
#include "runtime/hook/hook.hpp"
#include "runtime/notify/notifier.hpp"
#include "runtime/pools/pool_runner.hpp"
#include "runtime/replication/shared_files.hpp"
#include "runtime/replication/standby_loop.hpp"
#include "runtime/requests/request_handler.hpp"
#include "runtime/requests/submit_hosts.hpp"
#include "runtime/requests/users.hpp"
#include "storage/migration.hpp"
#include "transport/crypto.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

/// The pause between attempts to use a store that cannot be written.
constexpr Duration kRetryPause = 1s;
constexpr Duration kAccountCheckInterval = 10s;

Result<> check_store_is_there(const ClusterFolder& folder) {
  const os::Path marker = folder.store_marker();
  if (os::facts_of(marker, true) && !os::facts_of(folder.store() / "CURRENT", true)) {
    return fail(Fault::system,
                "the store in {} is gone, or part of it; put it back, or use 'drover restore'. To "
                "start with no jobs, and with their numbers from 1, remove {}",
                folder.store().string(), marker.string());
  }
  return {};
}

void log_migration(uint64_t done, uint64_t total) {
  constexpr uint64_t kRecordsPerLine = 100'000;
  if (done % kRecordsPerLine < kMigrationBatch || done == total) {
    spdlog::info("upgrading the store to format {}: {} of {} records", kStoreFormat, done, total);
  }
}

/// Lowers the calling thread's priority, so that scheduling gets the processors first.
void lower_thread_priority() {
  constexpr int kNiceness = 5;
  // On Linux, nice() affects only the calling thread.
  thread_local const int niceness [[maybe_unused]] = ::nice(kNiceness);
}

/// Starts a thread for each lane but the gateway's. A thread's number is its lane's value.
void start_lanes(ActorRegistry& registry, const RequestHandler& handler,
                 const std::function<void(Reconfiguration)>& adopt) {
  for (uint8_t number = 0; number < value_of(RequestLane::gateway); ++number) {
    const RequestLane lane{number};
    const bool is_slow = lane == RequestLane::listing || lane == RequestLane::forecast;
    registry.add_request_lane([&registry, &handler, adopt, is_slow](ClientRequest request) {
      if (is_slow) {
        lower_thread_priority();
      }
      for (NextStep& step : handler.serve(std::move(request), os::now())) {
        take_step(std::move(step), registry, adopt);
      }
    });
  }
}

class Server {
 public:
  /// `replica` is null unless the cluster uses etcd.
  Server(ClusterFolder folder, ServerConfig config, const HostSettings& host, KeyPair own_key,
         KeyList keys, int stop, rocksdb::Env* env, replication::Replica* replica)
      : folder_(std::move(folder)),
        config_(folder_.server_config(), std::move(config)),
        name_(host.server_name),
        address_(host.own_address(config_.get()->listen)),
        own_key_(std::move(own_key)),
        keys_(
            std::move(keys), [this](const KeyList& list) { return save_keys(list); },
            own_key_.secret_key),
        disk_(folder_.path(), config_.get()->disk_reserve),
        stop_(stop),
        env_(env),
        replica_(replica) {
    if (replica_ != nullptr) {
      keys_.lead_as(host.name);
    }
    keys_.allow_rotation([this] { return rotate_key(); });
  }

  /// Serves for as long as this server is the leader.
  Result<> lead() {
    last_start_ = os::steady_now();
    const Result<Gateway::Ending> ending = serve(replica_->store());
    if (replica_->failure().value_or(Error{}).fault == Fault::disk_full) {
      disk_.drop_ballast();
    }
    return ending.map([](const Gateway::Ending& /*ended*/) {});
  }

  /// Returns whether it is to be run again, with its new key.
  Result<bool> run() {
    while (true) {
      Result<Gateway::Ending> ending = open_and_serve();
      if (!ending && (ending.error().fault == Fault::disk_full || !disk_.check_room({}))) {
        disk_.drop_ballast();
        ending = refuse_changes(ending.error());
      }
      if (!ending || std::holds_alternative<Gateway::Stopped>(*ending) || keys_.has_rotated()) {
        return ending.map([](const Gateway::Ending& end) {
          return !std::holds_alternative<Gateway::Stopped>(end);
        });
      }
      if (const auto* failed = std::get_if<StoreFailed>(&*ending)) {
        spdlog::error("{}; recovering from the store", failed->error.message);
        disk_.drop_ballast();
        std::array items = {readable(stop_)};
        wait_for(items, last_start_ + kRetryPause);
      }
    }
  }

 private:
  [[nodiscard]] Welcome welcome_for(const StoreMeta& meta) const {
    return {.cluster = meta.cluster,
            .epoch = meta.epoch,
            .server = name_,
            .node_settings = config_.get()->node_settings,
            .revision = kProtocolRevision};
  }

  Result<> save_keys(const KeyList& list) {
    // This runs on the gateway's thread, which must stay free to say what is wrong.
    if (replica_ != nullptr && replica_->is_stalled()) {
      return fail(Fault::wrong_state,
                  "changes wait for a standby or for etcd; see 'drover server list'");
    }
    DROVER_CHECK(save_key_list(folder_, list));
    return replica_ == nullptr ? Result<>{} : replica_->share({replication::kKeyListFile});
  }

  Result<std::string> rotate_key() {
    DROVER_TRY(const KeyPair next, load_next_server_key(folder_));
    const std::string text = server_key_text(next);
    if (replica_ != nullptr) {
      if (const ServersView view = replica_->view();
          view.copies() < view.servers.size() || view.etcd_problem) {
        return fail(Fault::wrong_state,
                    "every standby must be in step to get the new key, and etcd must answer; see "
                    "'drover server list'");
      }
      Batch batch;
      replication::add_file(batch, replication::kServerKeyFile, text);
      DROVER_CHECK(replica_->share({}, std::move(batch)));
    }
    DROVER_CHECK(os::replace_file(server_key_file(folder_), text));
    return load_next_server_key(folder_).map([](const KeyPair& key) { return key.public_key; });
  }

  void adopt(Reconfiguration change, ActorRegistry& registry) {
    // The queues are spawned first, so that no lane can route a job to a queue that does not exist
    // yet.
    registry.adopt(change.config.policy);
    if (change.config.text != config_.get()->text && change.config.awaiting_restart.empty()) {
      folder_.note_config_in_force();
    }
    config_.set(change.config);
    registry.to_gateway(change.config.staff);
    spdlog::info("{} changed or reloaded the configuration", change.receipt.caller.user);
    if (replica_ != nullptr) {
      replica_->set_least_copies(change.config.min_copies);
      Batch batch;
      replication::add_file(batch, replication::kConfigFile, change.config.text);
      if (change.config.hook) {
        replication::add_file(batch, replication::kHookFile, *change.config.hook);
      }
      if (const Result<> shared = replica_->share({replication::kEtcdFile}, std::move(batch));
          !shared) {
        replica_->resign(shared.error());
      }
    }
    registry.to_journal(
        OverridesCommit{std::move(change.config.overrides), std::move(change.receipt)}, kAtOnce);
  }

  [[nodiscard]] ServerStatus status() const {
    ServerStatus status{&usage_, &disk_, os::now()};
    if (replica_ != nullptr) {
      status.view_servers = [this] { return replica_->view(); };
      status.hand_over = [this](const std::string& name) { return replica_->hand_over(name); };
    }
    return status;
  }

  Result<> commit_start(Store& store, Batch batch) {
    using namespace replication;
    if (replica_ == nullptr) {
      return store.commit(batch);
    }
    replica_->set_least_copies(config_.get()->min_copies);
    DROVER_CHECK(restore_file(folder_, store.latest(), kScribeFile));
    return replica_->share(
        {kKeyListFile, kEtcdFile, kConfigFile, kScribeFile, kServerKeyFile, kHookFile},
        std::move(batch));
  }

  Result<> apply_overrides(const Reader& reader) {
    const std::shared_ptr<const ServerConfig> running = config_.get();
    Result<ServerConfig> config = parse_config(running->text, config_.path(), reader.overrides());
    if (!config) {
      return fail(Fault::invalid,
                  "drover.toml clashes with changes that were made by commands ({}); put the file "
                  "back, start the server, and run 'drover config reset'",
                  config.error().message);
    }
    config->hook = read_hook(folder_.path());
    if (!config->hook) {
      spdlog::error("{}; jobs are refused until it is mended", config->hook.error().message);
    }
    config->awaiting_restart = keep_fixed_settings(*running, *config);
    if (const Result<> checked = check_host_patterns({}, config->hosts, folder_.path()); !checked) {
      spdlog::warn("{}", checked.error().message);
    }
    config_.set(std::move(*config));
    return {};
  }

  Result<Gateway::Ending> open_and_serve() {
    last_start_ = os::steady_now();
    DROVER_CHECK(check_store_is_there(folder_));
    DROVER_TRY(Store store, Store::open(folder_.store(), Store::Access::read_write, env_));
    DROVER_CHECK(migrate(store, folder_.store(), log_migration));
    return serve(store);
  }

  Result<Gateway::Ending> serve(Store& store) {
    const Reader reader(store.latest());
    const RequestHandler handler(store, config_, status());
    StoreMeta meta = reader.meta().value_or(StoreMeta{.cluster = random_id<ClusterId>()});
    meta.epoch = Epoch{value_of(meta.epoch) + 1};
    DROVER_CHECK(apply_overrides(reader));
    const std::shared_ptr<const ServerConfig> config = config_.get();
    // The sockets are opened before the recovery, so that hosts wait in the listen queue. Refused
    // connections would make them pause ever longer between tries.
    Gateway gateway(folder_, *config, address_, own_key_, keys_, welcome_for(meta));
    DROVER_CHECK(gateway.listen({Port::agent, Port::door}));
    RecoveredState state =
        recover(reader, meta, policy_in_force(config->policy, reader), os::now());
    DROVER_CHECK(commit_start(store, state.builder.close_batch()));
    spdlog::info("start {}: recovered {} in {}", value_of(meta.epoch),
                 counted(state.live_jobs, "live job"),
                 format_duration(os::steady_now() - last_start_));
    disk_.ensure_ballast();
    os::try_open(folder_.store_marker(), O_WRONLY | O_CREAT);

    for (const NodeOccupancy& occupancy : state.occupancies) {
      gateway.post(occupancy);
    }
    gateway.post(TokenChange{reader.tokens(std::nullopt)});
    const os::Fd notice_event(::eventfd(0, EFD_CLOEXEC));
    ActorRegistry registry(
        store, std::move(state), config->history,
        [&](const GatewayMessage& message) { gateway.post(message); },
        [&] { ::eventfd_write(notice_event.get(), 1); }, replica_);
    const Notifier notifier(
        reader, config_, welcome_for(meta), notice_event,
        [&](const NoticesHandled& handled) { registry.to_journal(handled, kAtOnce); }, replica_);
    PoolRunner pools(folder_.path(), config_,
                     [&](const std::string& node, const PoolProgramEnded& ended) {
                       registry.to_node(node, ended, kAtOnce);
                     });
    start_lanes(registry, handler,
                [&](Reconfiguration change) { adopt(std::move(change), registry); });
    gateway.route(
        {[&](ClientRequest request) {
           const RequestLane lane = lane_of(request.request);
           registry.to_request_lane(value_of(lane), std::move(request));
         },
         [&](const std::string& node, const NodeMessage& message) {
           if (const auto* heartbeat = std::get_if<Heartbeat>(&message)) {
             usage_.update(node, heartbeat->usage, os::now());
           }
           registry.to_node(node, message, kAtOnce);
         },
         [&](const AuditEntry& audit_entry) { registry.to_journal(audit_entry, kAtOnce); },
         [&](const std::string& user, const std::string& host) {
           return known_uid(user, host, reader);
         },
         [&](PoolOrder order) { pools.add(std::move(order)); }});
    for (const auto& [job, news] : jobs_of_retired_users(reader)) {
      registry.to_job(job, news);
    }
    // A personal cluster has one user, so no name can change hands there.
    const auto next_check = [&] {
      return config->listen ? os::steady_now() + kAccountCheckInterval : os::SteadyTime::max();
    };
    while (true) {
      if (Gateway::Ending ending = gateway.run(stop_, next_check());
          !std::holds_alternative<Gateway::TimeIsUp>(ending)) {
        if (const auto* failed = std::get_if<StoreFailed>(&ending);
            failed != nullptr && replica_ != nullptr) {
          replica_->resign(failed->error);  // The actors cannot stop while a commit waits.
        } else if (keys_.has_rotated() && replica_ != nullptr) {
          replica_->resign(replication::key_changed());
        }
        return ending;
      }
      for (const AccountCheck& check : accounts_to_check(reader)) {
        gateway.post(check);
      }
    }
  }

  /// Answers queries from a read-only store and refuses changes, for one pause and then for as long
  /// as the disk stays full.
  Result<Gateway::Ending> refuse_changes(const Error& cause) {
    spdlog::error("{}; refusing changes until there is room", cause.message);
    const Error refusal{
        Fault::disk_full,
        fmt::format(
            "the server's disk is full, or its quota is used up; make room in {}, then try again",
            folder_.path().string())};
    DROVER_TRY(const Store store, Store::open(folder_.store(), Store::Access::read_only, env_)
                                      .map_error([&](const Error& /*second*/) { return cause; }));
    DROVER_CHECK(apply_overrides(Reader(store.latest())));
    const RequestHandler handler(store, config_, {&usage_, &disk_, os::now(), refusal});
    Gateway gateway(folder_, *config_.get(), address_, own_key_, keys_,
                    welcome_for(Reader(store.latest()).meta().value_or(StoreMeta{})));
    DROVER_CHECK(gateway.listen({Port::door}));
    gateway.post(TokenChange{Reader(store.latest()).tokens(std::nullopt)});
    gateway.route({.to_request_lane =
                       [&](ClientRequest request) {
                         gateway.post(std::get<GatewayMessage>(
                             handler.serve(std::move(request), os::now()).front()));
                       },
                   .to_audit_log =
                       [](const AuditEntry& audit_entry) {
                         spdlog::warn("not in the audit log: {} on {}: {}", audit_entry.user,
                                      audit_entry.host, printable(audit_entry.what));
                       }});
    Gateway::Ending ending = Gateway::TimeIsUp{};
    do {
      ending = gateway.run(stop_, os::steady_now() + kRetryPause);
    } while (std::holds_alternative<Gateway::TimeIsUp>(ending) && disk_.is_exhausted());
    return ending;
  }

  ClusterFolder folder_;
  LiveConfig config_;
  std::string name_;
  std::optional<ServerAddress> address_;
  KeyPair own_key_;
  Keyring keys_;
  DiskReserve disk_;
  RunningUsage usage_;
  int stop_;
  rocksdb::Env* env_;
  replication::Replica* replica_;
  os::SteadyTime last_start_;
};

Result<ServerConfig> load_checked_config(const ClusterFolder& folder, const HostSettings& host) {
  DROVER_TRY(ServerConfig config, load_config(folder.server_config()));
  if (host.is_shared() != config.listen.has_value()) {
    return fail(Fault::invalid,
                "{} and {} disagree: a shared cluster has listen in the one and server in the "
                "other; 'drover server init' makes one",
                folder.server_config().string(), folder.host_config().string());
  }
  return config;
}

/// The files are read anew for each term as the leader, since a standby's are changed for it.
Result<bool> load_and_run(const ClusterFolder& folder, const HostSettings& host, int stop,
                          rocksdb::Env* env, replication::Replica* replica) {
  DROVER_TRY(ServerConfig config, load_checked_config(folder, host));
  DROVER_CHECK(host.is_shared() ? Result<>{} : ensure_keys(folder, host.name, true));
  DROVER_TRY(KeyPair own_key, load_server_key(folder));
  DROVER_TRY(KeyList keys, load_key_list(folder));
  keys.server_key = own_key.public_key;
  DROVER_CHECK(load_next_server_key(folder) ? Result<>{} : save_server_key(folder, own_key));
  DROVER_TRY(const KeyPair next_key, load_next_server_key(folder));
  keys.next_server_key = next_key.public_key;
  Server server(folder, std::move(config), host, std::move(own_key), std::move(keys), stop, env,
                replica);
  return replica == nullptr ? server.run() : server.lead().map([] { return false; });
}

}  // namespace

Result<> run_server(const ClusterFolder& folder, int stop, rocksdb::Env* env) {
  DROVER_TRY(const HostSettings host, load_host_settings(folder));
  if (!folder.is_replicated()) {
    Result<bool> runs_again = true;
    while (runs_again == true) {
      runs_again = load_and_run(folder, host, stop, env, nullptr);
    }
    return runs_again.map([](bool /*again*/) {});
  }
  DROVER_CHECK(load_checked_config(folder, host));
  return replication::run_as_standby(folder, host, stop, [&](replication::Replica& replica) {
    return load_and_run(folder, host, replica.ended(), env, &replica).map([](bool /*again*/) {});
  });
}

}  // namespace drover
