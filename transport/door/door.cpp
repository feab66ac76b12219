#include "transport/door/door.hpp"

#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/protocol/requests/request_table.hpp"
#include "os/accounts.hpp"
#include "transport/daemon/descriptors.hpp"
#include "transport/listener.hpp"

namespace drover {
namespace {

/// The bytes of half-received calls that one user may have, over all their connections.
constexpr Bytes kBufferedPerUser{2 * limits::kRequest.count};
constexpr Bytes kUnsentPerUser = kBufferedPerUser;
/// Even the smallest call counts as this much against a user's limit. That keeps down the number of
/// one user's calls that can be queued ahead of another's.
constexpr Bytes kLeastCallCost = kibibytes(128);
constexpr Bytes kUnreadPerUser = mebibytes(64);
constexpr Bytes kReplyOverhead{512};
constexpr Bytes kMostUnreadAtClose = kibibytes(8);
constexpr size_t kConnectionsPerUser = 4096;
constexpr Duration kAccountLifetime = std::chrono::seconds(10);
/// The most reads from clients in one turn of the loop, so that a flood cannot delay replies.
constexpr int kReadsPerTurn = 256;

/// Makes a number of the five bytes with which a STREAM socket names a connection.
ConnectionId id_of(std::string_view peer) {
  uint64_t id = 0;
  for (const unsigned char byte : peer) {
    id = (id << 8U) | byte;
  }
  return ConnectionId{id};
}

/// On ipc sockets, libzmq ends the peer's address with "uid:gid:pid" from the kernel. Its manual
/// does not promise that, so a test checks it.
std::optional<uid_t> peer_uid(zmq::message_t& message) {
  const char* address = ::zmq_msg_gets(message.handle(), "Peer-Address");
  const auto parts = split(address == nullptr ? "" : address, ':');
  return parts.size() < 3 ? std::nullopt : parse_integer<uid_t>(parts[parts.size() - 3]);
}

Reply refusal(Error error, CallTag tag = {}) { return {tag, pack(Response(std::move(error)))}; }

/// Whether the descriptor is still a connection of this user. If ZeroMQ has closed it, its number
/// may have gone to another user's connection.
bool is_from(int descriptor, uid_t uid) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == uid;
}

/// This is less than the daemon's descriptors allow, so that a client over the limit can still
/// connect and be told why it is refused.
size_t most_connections() {
  const size_t descriptors = descriptors_for_connections();
  return descriptors - std::min<size_t>(descriptors / 2, 64);
}

/// A command that waits for a job keeps its connection for long. Such commands have a lower limit,
/// which leaves room for the commands that would end the wait.
size_t most_connections_for_waiting() { return most_connections() / 8 * 7; }

tl::unexpected<Error> too_many_commands(size_t connections) {
  return fail(Fault::over_limit,
              "{} commands are connected from this host, and its door may open no more files; end "
              "some, wait for many jobs with one command, or raise 'ulimit -Hn' for the door",
              connections);
}

std::vector<std::string> group_names(const os::Identity& identity) {
  std::vector<std::string> names;
  std::ranges::transform(identity.groups, std::back_inserter(names), os::group_name);
  return names;
}

}  // namespace

Door::Door(ClusterFolder folder, HostSettings host, const ConnectionKeys& connection_keys,
           PrivilegedProcess privileged)
    : folder_(std::move(folder)),
      host_(std::move(host)),
      privileged_(std::move(privileged)),
      clients_(make_socket(context_, zmq::socket_type::stream)),
      server_(context_, KnownServers(folder_, host_, Port::door), connection_keys) {
  constexpr int kReadsAheadPerConnection = 32;
  clients_.set(zmq::sockopt::rcvhwm, kReadsAheadPerConnection);
  clients_.set(zmq::sockopt::sndhwm, 0);  // The door bounds unsent replies itself, by their bytes.
}

Result<> Door::open() {
  DROVER_CHECK(listen_on(clients_, folder_.door_endpoint()));
  if (!host_.serves_others()) {
    return {};
  }
  DROVER_CHECK(os::set_mode(folder_.door_socket(), DEFFILEMODE));
  if (::geteuid() != 0) {
    return {};
  }
  const auto unprivileged = os::find_identity(host_.door_user);
  if (!unprivileged || unprivileged->uid == 0 || !os::become(*unprivileged)) {
    return fail(Fault::invalid,
                "the door cannot run as {}; set door_user in {} to an ordinary account",
                quote(host_.door_user), folder_.host_config().string());
  }
  return {};
}

Result<> Door::run(int stop) {
  DROVER_CHECK(open());
  std::array items = {readable(stop), readable(privileged_.descriptor()), readable(clients_)};
  for (server_.wait(items); !is_ready(items[0]); server_.wait(items)) {
    while (const auto change = server_.next_change()) {
      DROVER_CHECK(on_change(*change));
    }
    while (const auto message = server_.receive()) {
      DROVER_CHECK(on_server(message->to_string_view()));
    }
    if (const auto failure = is_ready(items[1]) ? privileged_.next_failure() : std::nullopt) {
      server_.send(encode(FromDoor(*failure)));
    }
    for (int i = 0; i < kReadsPerTurn; ++i) {
      auto envelope = receive_from(clients_);
      if (!envelope) {
        break;
      }
      on_client(std::move(*envelope));
    }
    drop_slow_readers();
  }
  return {};
}

void Door::on_client(Envelope envelope) {
  const ConnectionId id = id_of(envelope.peer);
  const auto found = connections_.find(id);
  // A STREAM socket gives an empty message when a connection opens, and another when it closes.
  if (envelope.body.empty()) {
    found == connections_.end() ? admit(id, envelope) : disconnect(id);
  } else if (found != connections_.end()) {
    if (auto relayed = relay(id, found->second, envelope.body.to_string_view()); !relayed) {
      send_to_client(id, refusal(std::move(relayed.error())));
      disconnect(id);
    }
  }
}

void Door::admit(ConnectionId id, Envelope& envelope) {
  const uid_t uid = peer_uid(envelope.body).value_or(static_cast<uid_t>(-1));
  const int descriptor = ::zmq_msg_get(envelope.body.handle(), ZMQ_SRCFD);
  connections_.emplace(id,
                       Connection{envelope.peer, descriptor, uid, FrameReader(limits::kRequest)});
  ++users_[uid].connections;
  if (Result<> welcome = check_may_connect(uid); !welcome) {
    send_to_client(id, refusal(std::move(welcome.error())));
    disconnect(id);
  } else if (greeting_) {
    send_to_client(id, *greeting_);
  }
}

Result<> Door::check_may_connect(uid_t uid) {
  if (!host_.serves_others() && uid != ::geteuid()) {
    return fail(Fault::forbidden,
                "this is the personal cluster of {}; start your own with 'drover up'",
                os::user_name(::geteuid()));
  }
  // Cached groups may be a few seconds old. But if the uid has a new name, the cache is refreshed
  // at once, so that a new connection never acts as another person.
  if (User& user = users_.at(uid); host_.serves_others() && user.name != os::user_name(uid)) {
    user.looked_up = os::steady_now() - 2 * kAccountLifetime;
  }
  DROVER_CHECK(look_up(uid));
  if (connections_.size() > most_connections()) {
    return too_many_commands(connections_.size() - 1);
  }
  // One user must not take all of a door that others need.
  const size_t most =
      std::min(kConnectionsPerUser, host_.serves_others() ? most_connections() / 2 : SIZE_MAX);
  if (users_.at(uid).connections > most) {
    return fail(Fault::over_limit,
                "you have {} commands connected from this host; end some of them", most);
  }
  return {};
}

Result<> Door::look_up(uid_t uid) {
  User& user = users_.at(uid);
  if (user.looked_up + kAccountLifetime < os::steady_now()) {
    const Result<std::optional<os::Identity>> found = os::look_up_identity(uid);
    if (!found && !user.name && host_.serves_others()) {
      return tl::unexpected(found.error());
    }
    user.looked_up = os::steady_now();
    if (!found && user.name) {
      return {};  // Keep the last answer while the account directory is unreachable.
    }
    const std::optional<os::Identity> identity = found.value_or(std::nullopt);
    user.name = host_.serves_others() ? std::nullopt : std::optional(std::to_string(uid));
    user.groups.clear();
    if (identity) {
      user.name = identity->account.name;
      user.groups = group_names(*identity);
    }
  }
  if (!user.name) {
    return fail(Fault::forbidden, "user id {} has no account on this host", uid);
  }
  return {};
}

UserGroups Door::groups_of(const std::string& user) const {
  // The owner of a personal cluster need not have an account.
  if (!host_.serves_others()) {
    const auto own = os::find_identity(::geteuid());
    return {user, own ? group_names(*own) : std::vector<std::string>{}};
  }
  const Result<std::optional<os::Identity>> found = os::look_up_identity(user);
  if (!found) {
    return {.user = user, .failure = found.error()};
  }
  return *found ? UserGroups{user, group_names(**found), {}, UserId{(*found)->uid}}
                : UserGroups{user};
}

Result<> Door::relay(ConnectionId id, Connection& connection, std::string_view bytes) {
  User& user = users_.at(connection.uid);
  connection.frames.feed(bytes);
  user.half_received.count += bytes.size();
  if (user.half_received > kBufferedPerUser) {
    return fail(Fault::over_limit, "you are sending more than {} at once; send one part at a time",
                format_size(kBufferedPerUser));
  }
  while (true) {
    const Bytes before = connection.frames.buffered();
    DROVER_TRY(const auto frame, connection.frames.next());
    if (!frame) {
      return {};
    }
    user.half_received.count -= before.count - connection.frames.buffered().count;
    DROVER_TRY(Call call, decode<Call>(*frame));
    DROVER_CHECK(check_version(call.version));
    if (!greeting_) {
      return fail(Fault::unreachable, "the server is away; wait for the door's greeting");
    }
    DROVER_CHECK(look_up(connection.uid));
    const bool waits = is_a<Await>(call.request);
    if (waits && !connection.may_wait && connections_.size() > most_connections_for_waiting()) {
      return too_many_commands(connections_.size() - 1);
    }
    connection.may_wait = connection.may_wait || waits || is_a<Submit>(call.request);
    const Bytes cost = std::max(Bytes{frame->size()}, kLeastCallCost);
    if (user.unsent_calls.size().count + cost.count > kUnsentPerUser.count) {
      send_to_client(id, refusal({Fault::busy, "too many requests are under way"}, call.tag));
    } else {
      server_.send(UnsentBytes::track(
          encode(FromDoor(RelayedCall{id, user.name.value_or(""), std::move(call), user.groups,
                                      UserId{connection.uid}})),
          cost, {user.unsent_calls}));
    }
  }
}

Result<> Door::on_server(std::string_view bytes) {
  DROVER_TRY(ToDoor message, decode<ToDoor>(bytes));
  if (auto* relayed = std::get_if<RelayedReply>(&message)) {
    send_to_client(relayed->connection, std::move(relayed->reply));
  } else if (const auto* error = std::get_if<Error>(&message)) {
    return tl::unexpected(*error);
  } else if (const auto* request = std::get_if<StartHelper>(&message)) {
    privileged_.start_file_helper(request->user);
  } else if (const auto* question = std::get_if<LookUpUser>(&message)) {
    server_.send(encode(FromDoor(groups_of(question->user))));
  } else if (const auto* welcome = std::get_if<Welcome>(&message);
             welcome != nullptr && !greeting_) {
    if (const Result<> current = check_server(*welcome); !current) {
      spdlog::error("{}", current.error().message);
      return {};  // The server's upgrade will bring a new connection.
    }
    spdlog::info("connected to the server");
    greeting_ = Greeting{.server = welcome->server};
    for (const auto& [id, connection] : connections_) {
      send_to_client(id, *greeting_);
    }
  }
  return {};
}

Result<> Door::on_change(Uplink::Change change) {
  switch (change) {
    case Uplink::Change::refused:
      return tl::unexpected(key_refused());
    case Uplink::Change::connected:
      server_.send(encode(FromDoor(DoorHello{.looks_up_users = true})));
      return {};
    case Uplink::Change::garbled:
      spdlog::warn(kGarbledConnection);
      break;
    case Uplink::Change::disconnected:
      break;
  }
  while (server_.receive()) {
    // Discard what the lost server had sent. An old Welcome must not make the door greet clients.
  }
  if (std::exchange(greeting_, std::nullopt)) {
    spdlog::warn("lost the connection to the server; trying again");
    while (!connections_.empty()) {
      disconnect(connections_.begin()->first);
    }
  }
  return {};
}

void Door::send_to_client(ConnectionId id, const ToClient& message) {
  const auto found = connections_.find(id);
  if (found == connections_.end()) {
    return;
  }
  const Connection& connection = found->second;
  std::string frame = framed(encode(message));
  const Bytes cost{frame.size() + kReplyOverhead.count};
  if (!send_to(clients_, connection.peer,
               UnsentBytes::track(
                   std::move(frame), cost,
                   {connection.unread_replies, users_.at(connection.uid).unread_replies}))) {
    unreachable_.push_back(id);
  }
}

void Door::drop_slow_readers() {
  for (const ConnectionId id : std::exchange(unreachable_, {})) {
    disconnect(id);
  }
  for (const auto& [uid, user] : users_) {
    // Only connections with more than their share are closed. A client that is in fact reading
    // loses nothing, since it connects again and repeats its calls.
    const Bytes share{kUnreadPerUser.count / std::max<size_t>(user.connections, 1)};
    for (auto next = connections_.begin();
         user.unread_replies.size() > kUnreadPerUser && next != connections_.end();) {
      const auto& [id, connection] = *next++;
      if (connection.uid == uid && connection.unread_replies.size() > share) {
        disconnect(id);
      }
    }
  }
}

void Door::disconnect(ConnectionId id) {
  const auto closed = connections_.extract(id);
  if (closed.empty()) {
    return;
  }
  const Connection& connection = closed.mapped();
  User& user = users_.at(connection.uid);
  user.half_received.count -= connection.frames.buffered().count;
  --user.connections;
  // ZeroMQ would keep the connection, and all its unread replies, until the client had read them.
  if (connection.unread_replies.size() > kMostUnreadAtClose &&
      is_from(connection.descriptor, connection.uid)) {
    drop_connection(connection.descriptor);
  }
  send_to(clients_, connection.peer, "");
  if (greeting_) {
    server_.send(encode(FromDoor(ClientLeft{id})));
  }
}

}  // namespace drover
