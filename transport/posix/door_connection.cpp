#include <unistd.h>

#include "core/base/framing.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "transport/client_connection.hpp"

namespace drover {
namespace {

Result<> check_door(const ClusterFolder& folder) {
  if (std::error_code error;
      !std::filesystem::exists(folder.pid_file(Daemon::door), error) && !error) {
    return fail(Fault::unreachable, "the cluster in {} is not running; start it with 'drover up'",
                printable(folder.path().native()));
  }
  // The folder is tested, and not the socket, because a door that is starting has not yet opened
  // its socket to all users.
  if (::access(folder.path().c_str(), R_OK) != 0 && errno == EACCES) {
    return fail(Fault::forbidden, "the cluster in {} is another user's; start your own",
                printable(folder.path().native()));
  }
  return {};
}

class DoorConnection final : public ClientConnection {
 public:
  explicit DoorConnection(ClusterFolder folder) : folder_(std::move(folder)) { connect(); }

  [[nodiscard]] std::string wrap(Call call) const override { return framed(encode(call)); }

  void send(std::string_view wrapped) override { send_to(socket_, peer_.value(), wrapped); }

  Result<std::optional<Update>> next() override {
    while (true) {
      DROVER_TRY(const auto frame, frames_.next());
      if (frame) {
        DROVER_TRY(ToClient message, decode<ToClient>(*frame));
        return std::visit([](auto& held) { return Update(std::move(held)); }, message);
      }
      const auto envelope = receive_from(socket_);
      if (!envelope) {
        return std::nullopt;
      }
      // A STREAM socket gives an empty message when the connection opens, and another when it
      // closes.
      if (envelope->body.empty() && std::exchange(peer_, envelope->peer)) {
        connect();
        return Disconnected{};
      }
      if (envelope->body.empty()) {
        return Connected{};
      }
      frames_.feed(envelope->body.to_string_view());
    }
  }

  std::vector<zmq::pollitem_t> poll_items() override { return {readable(socket_)}; }

 private:
  /// Each connection gets a new socket, since the old one could still hold half of a call.
  void connect() {
    socket_ = make_socket(context_, zmq::socket_type::stream);
    socket_.set(zmq::sockopt::reconnect_ivl, 10);
    socket_.set(zmq::sockopt::reconnect_ivl_max, 200);
    socket_.set(zmq::sockopt::sndhwm, 0);
    socket_.connect(folder_.door_endpoint());
    frames_ = FrameReader(limits::kRequest);
    peer_.reset();
  }

  ClusterFolder folder_;
  zmq::context_t context_;
  zmq::socket_t socket_;
  FrameReader frames_{limits::kRequest};
  std::optional<std::string> peer_;
};

}  // namespace

Result<std::unique_ptr<ClientConnection>> ClientConnection::open(const ClusterFolder& folder,
                                                                 bool waits_for_door) {
  DROVER_CHECK(waits_for_door ? Result<>{} : check_door(folder));
  return std::make_unique<DoorConnection>(folder);
}

}  // namespace drover
