#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "config/cluster_folder.hpp"
#include "core/protocol/client_protocol.hpp"
#include "transport/sockets.hpp"

namespace drover {

/// A client's connection to the server. On POSIX systems it goes through the host's door, and on
/// Windows it goes straight to the server. It reconnects by itself. Calls that were under way when
/// it broke are lost, and a Greeting says that they can be sent again.
class ClientConnection {
 public:
  struct Connected {};  ///< The other end has accepted, but the server may not be there yet.
  struct Disconnected {};
  using Update = std::variant<Greeting, Reply, Connected, Disconnected>;

  /// Fails at once if the cluster is plainly not running, unless `waits_for_door` is set.
  static Result<std::unique_ptr<ClientConnection>> open(const ClusterFolder& folder,
                                                        bool waits_for_door);
  virtual ~ClientConnection() = default;

  /// Encodes a call for send(). The caller keeps the bytes, in case it has to send them again.
  [[nodiscard]] virtual std::string wrap(Call call) const = 0;
  virtual void send(std::string_view wrapped) = 0;
  /// Returns the next thing that has happened, if there is one. It never blocks.
  virtual Result<std::optional<Update>> next() = 0;
  virtual std::vector<zmq::pollitem_t> poll_items() = 0;
  /// The time at which next() must be called even if no poll item is ready.
  [[nodiscard]] virtual os::SteadyTime deadline() const { return os::SteadyTime::max(); }
};

}  // namespace drover
