// Copies a server's store, and its accounting logs, over the network. Standbys and backups use it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/host_settings.hpp"
#include "runtime/replication/local_copy.hpp"
#include "transport/listener.hpp"

namespace drover::replication {

struct FetchOrder {
  ServerAddress server;
  KeyPair server_key;
  os::Path to;  ///< It is made, and must not exist.
  /// If this host's folder is given, its accounting logs are brought up to date too.
  std::optional<ClusterFolder> own_folder;
  /// Is told the progress in percent, and returns whether to go on.
  std::function<bool(uint32_t)> on_progress = [](uint32_t /*percent*/) { return true; };
};

/// Blocks until the copy is whole and synced, or until the server has been silent for a while.
Result<> fetch_store(const FetchOrder& order);

/// Whether a server runs at that address, be it the leader or a standby.
bool is_server_running(const ServerAddress& server, const KeyPair& server_key);

/// Answers fetch_store(). Only a holder of the server's secret key can connect.
class StoreSource {
 public:
  StoreSource(ClusterFolder folder, LocalCopy& copy, const KeyPair& server_key);

  Result<> listen(const ServerAddress& own);
  /// Serves until `stop` is readable.
  void run(int stop);

 private:
  struct Transfer {
    /// The store's files have no names any more, so they vanish with the transfer.
    std::vector<os::Fd> store_files;
    std::vector<os::Path> logs;
    os::SteadyTime last_used;
  };

  std::string answer(const Envelope& request);
  Result<std::string> begin(const std::string& peer);

  ClusterFolder folder_;
  LocalCopy* copy_;
  zmq::context_t context_;
  KeyAuthenticator key_check_;
  zmq::socket_t socket_;
  std::map<std::string, Transfer> transfers_;
};

}  // namespace drover::replication
