#include "config/host_settings.hpp"
#include "os/host.hpp"
#include "transport/client_connection.hpp"
#include "transport/leader_link.hpp"

namespace drover {
namespace {

/// Windows has no door daemon, so each program connects to the server with the door's key itself.
/// Only the holder of a user's key, or a node's own couriers, can read that key.
class DirectConnection final : public ClientConnection {
 public:
  DirectConnection(KnownServers servers, const ConnectionKeys& connection_keys)
      : server_(context_, std::move(servers), connection_keys) {}

  [[nodiscard]] std::string wrap(Call call) const override {
    return encode(FromDoor(RelayedCall{{}, user_, std::move(call)}));
  }

  void send(std::string_view wrapped) override { server_.send(wrapped); }

  Result<std::optional<Update>> next() override {
    if (const auto change = server_.next_change()) {
      if (change == Uplink::Change::refused) {
        return tl::unexpected(key_refused());
      }
      while (server_.receive()) {
        // Discard what is left from the last connection. The server sends nothing on a new one
        // before it gets the hello.
      }
      if (change != Uplink::Change::connected) {
        return Disconnected{};
      }
      server_.send(encode(FromDoor(DoorHello{.is_direct = true})));
      return Connected{};
    }
    const auto bytes = server_.receive();
    if (!bytes) {
      return std::nullopt;
    }
    DROVER_TRY(ToDoor message, decode<ToDoor>(bytes->to_string_view()));
    if (const auto* error = std::get_if<Error>(&message)) {
      return tl::unexpected(*error);
    }
    if (const auto* welcome = std::get_if<Welcome>(&message)) {
      DROVER_CHECK(check_server(*welcome));
      return Greeting{welcome->version, welcome->server};
    }
    return std::get<RelayedReply>(std::move(message)).reply;
  }

  std::vector<zmq::pollitem_t> poll_items() override { return server_.poll_items(); }

  [[nodiscard]] os::SteadyTime deadline() const override { return server_.deadline(); }

 private:
  std::string user_ = os::variable("USER").value_or("nobody");
  zmq::context_t context_;
  LeaderLink server_;
};

}  // namespace

Result<std::unique_ptr<ClientConnection>> ClientConnection::open(const ClusterFolder& folder,
                                                                 bool /*waits_for_door*/) {
  DROVER_TRY(const HostSettings host, load_host_settings(folder));
  DROVER_TRY(const ConnectionKeys connection_keys, load_connection_keys(folder, Port::door));
  return std::make_unique<DirectConnection>(KnownServers(folder, host, Port::door),
                                            connection_keys);
}

}  // namespace drover
