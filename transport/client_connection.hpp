#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "config/cluster_folder.hpp"
#include "core/protocol/client_protocol.hpp"
#include "transport/sockets.hpp"

namespace drover {

/// A client's way to the server: the host's door or, on Windows, a connection of its own. It mends
/// itself. What was under way when it broke is lost, and a Greeting says that it is whole again.
class ClientConnection {
 public:
  struct Connected {};  ///< Something listens at the other end.
  struct Disconnected {};
  using Update = std::variant<Greeting, Reply, Connected, Disconnected>;

  /// Fails at once if there is plainly nobody to wait for, unless it `waits_for_door`.
  static Result<std::unique_ptr<ClientConnection>> open(const ClusterFolder& folder,
                                                        bool waits_for_door);
  virtual ~ClientConnection() = default;

  /// The bytes that send() takes.
  [[nodiscard]] virtual std::string wrap(Call call) const = 0;
  virtual void send(std::string_view wrapped) = 0;
  virtual Result<std::optional<Update>> next() = 0;
  virtual std::vector<zmq::pollitem_t> poll_items() = 0;
  /// When next() must be called even if no poll item is ready.
  [[nodiscard]] virtual os::SteadyTime deadline() const { return os::SteadyTime::max(); }
};

}  // namespace drover
