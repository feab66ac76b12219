#include "transport/door.hpp"

#include <unistd.h>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace drover {
namespace {

/// Half-received calls that one user may have at a time, over all connections.
constexpr Bytes kBufferedPerUser{2 * limits::kRequest.count};
/// Keeps a flood from clients from delaying replies.
constexpr int kReadsPerTurn = 256;

/// A STREAM socket names each connection with five bytes.
ConnectionId id_of(std::string_view peer) {
  uint64_t id = 0;
  for (const unsigned char byte : peer) {
    id = (id << 8U) | byte;
  }
  return ConnectionId{id};
}

/// On ipc, libzmq ends the peer's address with the kernel's "uid:gid:pid". A test pins this.
std::optional<uid_t> peer_uid(zmq::message_t& message) {
  const char* address = ::zmq_msg_gets(message.handle(), "Peer-Address");
  const auto parts = split(address == nullptr ? "" : address, ':');
  return parts.size() < 3 ? std::nullopt : parse_integer<uid_t>(parts[parts.size() - 3]);
}

Reply refusal(Error error) { return {CallTag{0}, pack(Response(std::move(error)))}; }

}  // namespace

Door::Door(ClusterFolder folder, const Credentials& credentials)
    : folder_(std::move(folder)),
      clients_(make_socket(context_, zmq::socket_type::stream)),
      server_(context_, folder_.server_endpoint(Role::door), credentials),
      owner_(os::user_name(::geteuid())) {}

Result<> Door::run(int stop) {
  DROVER_CHECK(listen_on(clients_, folder_.door_endpoint()));
  const auto [replies, changes] = server_.poll_items();
  std::array items = {readable(stop), readable(clients_), replies, changes};
  for (wait_for(items); !is_ready(items[0]); wait_for(items)) {
    while (const auto change = server_.next_change()) {
      DROVER_CHECK(on_change(*change));
    }
    while (const auto message = server_.receive()) {
      DROVER_CHECK(on_server(message->to_string_view()));
    }
    for (int i = 0; i < kReadsPerTurn; ++i) {
      auto envelope = receive_from(clients_);
      if (!envelope) {
        break;
      }
      on_client(std::move(*envelope));
    }
  }
  return {};
}

void Door::on_client(Envelope envelope) {
  const ConnectionId id = id_of(envelope.peer);
  const auto found = connections_.find(id);
  // An empty message announces a connection, and later its end.
  if (envelope.body.empty()) {
    found == connections_.end() ? admit(id, envelope) : hang_up(id);
  } else if (found != connections_.end()) {
    if (auto relayed = relay(id, found->second, envelope.body.to_string_view()); !relayed) {
      tell(id, refusal(std::move(relayed.error())));
      hang_up(id);
    }
  }
}

void Door::admit(ConnectionId id, Envelope& envelope) {
  connections_.emplace(id, Connection{envelope.peer, owner_, FrameReader(limits::kRequest)});
  if (peer_uid(envelope.body) != ::geteuid()) {
    tell(id, refusal({Fault::forbidden, fmt::format("this is the personal cluster of {}; start "
                                                    "your own with 'drover up'",
                                                    owner_)}));
    hang_up(id);
  } else if (greeting_) {
    tell(id, *greeting_);
  }
}

Result<> Door::relay(ConnectionId id, Connection& connection, std::string_view bytes) {
  Bytes& buffered = buffered_by_user_[connection.user];
  connection.frames.feed(bytes);
  buffered.count += bytes.size();
  if (buffered > kBufferedPerUser) {
    return fail(Fault::over_limit, "you are sending more than {} at once; send one part at a time",
                format_size(kBufferedPerUser));
  }
  while (true) {
    const Bytes before = connection.frames.buffered();
    DROVER_TRY(const auto frame, connection.frames.next());
    if (!frame) {
      return {};
    }
    buffered.count -= before.count - connection.frames.buffered().count;
    DROVER_TRY(Call call, decode<Call>(*frame));
    DROVER_CHECK(check_version(call.version));
    if (!greeting_) {
      return fail(Fault::unreachable, "the server is away; wait for the door's greeting");
    }
    server_.send(encode(FromDoor(RelayedCall{id, connection.user, std::move(call)})));
  }
}

Result<> Door::on_server(std::string_view bytes) {
  DROVER_TRY(ToDoor message, decode<ToDoor>(bytes));
  if (auto* relayed = std::get_if<RelayedReply>(&message)) {
    tell(relayed->connection, std::move(relayed->reply));
  } else if (const auto* error = std::get_if<Error>(&message)) {
    return tl::unexpected(*error);
  } else if (!greeting_) {
    greeting_ = Greeting{.server = std::get<Welcome>(message).server};
    for (auto next = connections_.begin(); next != connections_.end();) {
      tell((next++)->first, *greeting_);
    }
  }
  return {};
}

Result<> Door::on_change(Uplink::Change change) {
  if (change == Uplink::Change::refused) {
    return tl::unexpected(key_refused(folder_));
  }
  if (change == Uplink::Change::connected) {
    server_.send(encode(FromDoor(DoorHello{})));
    return {};
  }
  while (server_.receive()) {
    // A welcome from the server that has gone must not open the door.
  }
  if (std::exchange(greeting_, std::nullopt)) {
    while (!connections_.empty()) {
      hang_up(connections_.begin()->first);
    }
  }
  return {};
}

void Door::tell(ConnectionId id, const ToClient& message) {
  const auto found = connections_.find(id);
  if (found != connections_.end() &&
      !send_to(clients_, found->second.peer, framed(encode(message)))) {
    hang_up(id);
  }
}

void Door::hang_up(ConnectionId id) {
  const auto closed = connections_.extract(id);
  if (closed.empty()) {
    return;
  }
  const Connection& connection = closed.mapped();
  buffered_by_user_[connection.user].count -= connection.frames.buffered().count;
  send_to(clients_, connection.peer, "");
  if (greeting_) {
    server_.send(encode(FromDoor(ClientLeft{id})));
  }
}

}  // namespace drover
