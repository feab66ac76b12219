// `drover server etcd`.

#include <algorithm>

#include "client/connection/posix/daemons.hpp"
#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "runtime/replication/etcd.hpp"
#include "runtime/replication/local_copy.hpp"
#include "runtime/upkeep/commands.hpp"
#include "runtime/upkeep/single_server.hpp"
#include "runtime/upkeep/store_files.hpp"
#include "storage/migration.hpp"
#include "transport/crypto.hpp"
#include "transport/curve_keys.hpp"

namespace drover::upkeep {
namespace {

using replication::Etcd;
using replication::EtcdSettings;

Result<std::string> read_pem(const std::optional<os::Path>& path) {
  DROVER_TRY(const std::string text,
             path ? os::read_file(*path, kibibytes(256)) : Result<std::string>());
  if (path && text.find("-----BEGIN ") == std::string::npos) {
    return fail(Fault::invalid, "{} is not a PEM file", quote(path->native()));
  }
  return std::string(without_bom(text));
}

Result<EtcdSettings> read_etcd_args(const EtcdArgs& args) {
  EtcdSettings settings;
  for (std::string endpoint : args.endpoints) {
    endpoint.erase(endpoint.find_last_not_of('/') + 1);
    const bool is_plain = endpoint.starts_with("http://");
    if ((!is_plain && !endpoint.starts_with("https://")) || printable(endpoint) != endpoint) {
      return fail(Fault::invalid, "{} is not an endpoint; write it like https://10.0.0.1:2379",
                  quote(endpoint));
    }
    if (is_plain && (args.authority || args.certificate)) {
      return fail(Fault::invalid, "certificates have no effect with {}; use https://", endpoint);
    }
    if (is_plain && !endpoint.starts_with("http://127.")) {
      frontend::warn(fmt::format("{} has no TLS, so whoever can reach it can make two servers lead",
                                 endpoint));
    }
    settings.endpoints.push_back(std::move(endpoint));
  }
  DROVER_TRY(settings.authority, read_pem(args.authority));
  DROVER_TRY(settings.certificate, read_pem(args.certificate));
  DROVER_TRY(settings.private_key, read_pem(args.private_key));
  return settings;
}

/// Returns whether etcd has the record. It fails unless each endpoint answers, since one that is
/// mistyped would otherwise be noticed only when it is needed.
Result<bool> check_endpoints(const EtcdSettings& settings) {
  size_t records = 0;
  for (const std::string& endpoint : settings.endpoints) {
    EtcdSettings one = settings;
    one.endpoints = {endpoint};
    DROVER_TRY(const replication::RecordReply reply, Etcd(std::move(one)).send_to_any({}));
    records += reply.record ? 1 : 0;
  }
  if (records != 0 && records != settings.endpoints.size()) {
    return fail(Fault::invalid, "those endpoints are not members of one etcd cluster");
  }
  return records > 0;
}

/// Runs `change` while the server is down, and starts it again whatever the outcome.
Result<> with_server_down(const ClusterFolder& folder, const std::function<Result<>()>& change) {
  DROVER_CHECK(frontend::stop(folder, Daemon::server));
  Result<> changed =
      ServerLock::acquire(folder).and_then([&](const ServerLock& /*lock*/) { return change(); });
  DROVER_CHECK(frontend::bring_up(folder.path(), {}));
  return changed;
}

Result<> start_using(const ClusterFolder& folder, const HostSettings& host, EtcdSettings settings) {
  // Each start has a key of its own, so that no copy from an earlier one can ever be elected.
  settings.key = fmt::format("/drover/{}/{:016x}", host.server_name, random_bits());
  const auto copy = random_id<replication::CopyId>();
  DROVER_CHECK(Etcd(settings).send_to_any(
      {.replacement = replication::LeaderRecord{1, {}, {copy}, host.name}}));
  DROVER_TRY(const bool has_record, check_endpoints(settings));
  if (!has_record) {
    return fail(Fault::system, "etcd has not kept the cluster's record; try again");
  }
  return with_server_down(folder, [&]() -> Result<> {
    DROVER_TRY(KeyList keys, load_key_list(folder));
    const auto own = std::ranges::find(keys.hosts, host.name, &HostKeys::name);
    if (own == keys.hosts.end()) {
      return fail(Fault::wrong_state, "the keys of {} have been revoked, so it cannot lead others",
                  host.name);
    }
    own->server_address = host.server.value().host;
    DROVER_TRY(Store store, Store::open(folder.store(), Store::Access::read_write));
    DROVER_CHECK(migrate(store, folder.store(), [](uint64_t /*done*/, uint64_t /*total*/) {}));
    DROVER_CHECK(replication::start_first_copy(store, copy));
    DROVER_CHECK(save_key_list(folder, keys));
    return save_etcd_settings(folder, settings);
  });
}

/// Changes the endpoints or the certificates for the etcd that is in use.
Result<> change_access(const ClusterFolder& folder, const HostSettings& host,
                       const EtcdSettings& settings) {
  DROVER_TRY(Client client, frontend::connect());
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  if (const std::string& leader = cluster.servers.servers.at(0).name; leader != host.name) {
    return fail(Fault::wrong_state, "{} is the leader; run this there", leader);
  }
  DROVER_CHECK(save_etcd_settings(folder, settings));
  DROVER_CHECK(client.call<Reloaded>(Reload{}));
  fmt::print("The servers reach etcd with the new settings.\n");
  return {};
}

Result<> check_has_no_standbys(const ClusterFolder& folder, std::string_view purpose) {
  DROVER_TRY(const KeyList keys, load_key_list(folder));
  return keys.server_addresses().size() <= 1
             ? Result<>{}
             : fail(Fault::wrong_state, "{}, first remove the standbys with 'drover server remove'",
                    purpose);
}

}  // namespace

Result<> use_etcd(const EtcdArgs& args) {
  constexpr uint16_t kHighestFirstPort = UINT16_MAX - 5;
  DROVER_TRY(const ClusterFolder folder, own_server_folder());
  DROVER_TRY(const HostSettings host, load_host_settings(folder));
  if (!host.server) {
    return fail(Fault::unsupported,
                "a personal cluster can have no standby; 'drover server init' makes a shared one");
  }
  if (host.server->port > kHighestFirstPort) {
    return fail(Fault::invalid, "standbys need six ports, so port may be at most {}",
                kHighestFirstPort);
  }
  DROVER_TRY(EtcdSettings settings, read_etcd_args(args));
  if (folder.is_replicated()) {
    DROVER_TRY(const EtcdSettings old, replication::load_etcd_settings(folder));
    settings.key = old.key;
    DROVER_TRY(const bool has_record, check_endpoints(settings));
    if (has_record) {
      return change_access(folder, host, settings);
    }
    DROVER_CHECK(
        check_has_no_standbys(folder, "that etcd lacks this cluster's record. To move to it"));
  }
  DROVER_CHECK(start_using(folder, host, std::move(settings)));
  fmt::print(
      "etcd now decides which server leads. Standbys need TCP ports {} to {}.\n"
      "'drover token --role server' lets one join.\n",
      host.server->port, host.server->transfers().port);
  return {};
}

Result<> stop_using_etcd() {
  DROVER_TRY(const ClusterFolder folder, own_server_folder());
  if (!folder.is_replicated()) {
    return fail(Fault::wrong_state, "this server uses no etcd");
  }
  DROVER_CHECK(check_has_no_standbys(folder, "to do without etcd"));
  return with_server_down(folder, [&] { return become_single_server(folder); });
}

}  // namespace drover::upkeep
