#include "runtime/upkeep/single_server.hpp"

#include <algorithm>

#include "client/text/terminal.hpp"
#include "runtime/replication/etcd.hpp"
#include "runtime/replication/store_transfer.hpp"

namespace drover::upkeep {

Result<> check_other_servers_are_down(const ClusterFolder& folder) {
  if (!folder.is_replicated()) {
    return {};
  }
  DROVER_TRY(const HostSettings own, load_host_settings(folder));
  DROVER_TRY(const KeyPair key, load_server_key(folder));
  DROVER_TRY(const KeyList keys, load_key_list(folder));
  for (const HostKeys& host : keys.hosts) {
    if (!host.server_address.empty() && host.name != own.name &&
        replication::is_server_running({host.server_address, own.server.value().port}, key)) {
      return fail(Fault::conflict,
                  "the server on {} is running. If the cluster has a leader, empty this host's "
                  "store folder and run 'drover up', and it gets a new copy. Otherwise stop every "
                  "server first",
                  host.name);
    }
  }
  return {};
}

Result<> become_single_server(const ClusterFolder& folder) {
  if (!folder.is_replicated()) {
    return {};
  }
  DROVER_TRY(const HostSettings own, load_host_settings(folder));
  DROVER_TRY(KeyList keys, load_key_list(folder));
  const bool had_others = keys.server_addresses().size() > 1;
  const Result<> erased =
      replication::load_etcd_settings(folder).and_then([](replication::EtcdSettings settings) {
        return replication::Etcd(std::move(settings)).erase_record();
      });
  if (!erased && had_others) {
    frontend::warn(
        erased.error().message +
        "; empty the other servers' store folders before they start, or one may lead too");
  }
  // Its own address stays, because hosts whose host.toml names another server need it.
  for (HostKeys& host : keys.hosts) {
    host.server_address = host.name == own.name ? host.server_address : "";
  }
  DROVER_CHECK(save_key_list(folder, keys));
  std::filesystem::remove(folder.etcd_settings());
  fmt::print("This is now the only server, and it uses no etcd.\n");
  return os::sync_folder(folder.keys());
}

}  // namespace drover::upkeep
