#include "runtime/gateway/gateway.hpp"

#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/protocol/announcement.hpp"
#include "os/network.hpp"

namespace drover {
namespace {

/// Each socket is read for at most this many messages at a time, so that a busy one cannot starve
/// the other.
constexpr int kMessagesPerTurn = 256;

/// Hands the waiting messages to `handle`. If it refuses one, the sender gets the error in reply.
template <class Reply, class Handler>
void read_some(zmq::socket_t& socket, Handler handle) {
  for (int i = 0; i < kMessagesPerTurn; ++i) {
    auto envelope = receive_from(socket);
    if (!envelope) {
      return;
    }
    if (const Result<> handled = handle(*envelope); !handled) {
      spdlog::warn("refused a message: {}", handled.error().message);
      send_to(socket, envelope->peer, encode(Reply(handled.error())));
    }
  }
}

template <class Reply>
std::string replaced(Port port, const std::string& host) {
  return encode(
      Reply(Error{Fault::forbidden, fmt::format("another {} has connected with the key of {}",
                                                to_string(port), host)}));
}

/// Drops a connection whose key was valid when it was made, but has been revoked since.
Result<> disconnect_revoked(Envelope& envelope) {
  drop_connection(envelope.body.get(ZMQ_SRCFD));
  return {};
}

/// ZeroMQ's I/O threads do the encryption, which is about an eighth of the server's work.
unsigned io_threads_per_port() {
  return std::clamp(std::thread::hardware_concurrency() / 8, 1U, 8U);
}

/// Guests are not counted, because they come and go.
size_t lasting_connections(const KeyList& keys) {
  size_t connections = 0;
  for (const HostKeys& host : keys.hosts) {
    if (!is_guest(host.role)) {
      connections += (host.door_key.empty() ? 0 : 1) + (host.agent_key.empty() ? 0 : 1);
    }
  }
  return connections;
}

}  // namespace

Gateway::Gateway(ClusterFolder folder, const ServerConfig& config,
                 std::optional<ServerAddress> address, const KeyPair& own_key, Keyring& keys,
                 Welcome welcome)
    : folder_(std::move(folder)),
      address_(std::move(address)),
      pilot_address_(config.pilot_address),
      keys_(&keys),
      welcome_(std::move(welcome)),
      announcement_(make_announcement()),
      router_(keys, config.staff, os::user_name(::geteuid())),
      context_(static_cast<int>(2 * io_threads_per_port())),
      key_check_(
          context_, own_key.secret_key,
          [&keys](Port port, const std::string& key) { return keys.admits(port, key, os::now()); }),
      doors_(context_, key_check_, Port::door,
             [this](const Sessions::Session& door) { router_.on_door_left(door.peer); }),
      agents_(context_, key_check_, Port::agent,
              [this](const Sessions::Session& agent) {
                left_at_[agent.host] = os::steady_now();
                routes_.to_node(agent.host, AgentLeft{agent.id});
              }),
      mail_event_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

Result<> Gateway::listen(std::initializer_list<Port> ports) {
  if (std::ranges::count(ports, Port::agent) > 0) {
    // A node that is turned away is not told why, and tries again for ever.
    DROVER_TRY(const KeyList keys, load_key_list(folder_));
    DROVER_CHECK(check_room_for_connections(lasting_connections(keys), most_open_files()));
  }
  for (const Port port : ports) {
    zmq::socket_t& socket = (port == Port::door ? doors_ : agents_).socket();
    const unsigned threads = io_threads_per_port();
    socket.set(zmq::sockopt::affinity, ((uint64_t{1} << threads) - 1)
                                           << (value_of(port) * threads));
    DROVER_CHECK(
        listen_on(socket, address_ ? address_->endpoint(port) : folder_.server_endpoint(port)));
    if (pilot_address_) {
      // A name cannot be bound. The user's own commands must work even if the port is taken.
      const std::string host =
          os::is_own_address(pilot_address_->host) ? pilot_address_->host : "0.0.0.0";
      if (const Result<> bound =
              listen_on(socket, ServerAddress{host, pilot_address_->port}.endpoint(port));
          !bound) {
        spdlog::error("pilots cannot join: {}", bound.error().message);
      }
    }
  }
  return {};
}

Gateway::Ending Gateway::run(int stop, os::SteadyTime deadline) {
  std::array items = {readable(stop),
                      readable(mail_event_.get()),
                      readable(agents_.socket()),
                      readable(doors_.socket()),
                      key_check_.poll_item(),
                      agents_.disconnections(),
                      doors_.disconnections()};
  const auto& [stopping, mail, agents, doors, keys, agents_left, doors_left] = items;
  while (os::steady_now() < deadline) {
    if (os::steady_now() >= ends_at_) {
      return KeyChanged{};
    }
    wait_for(items, deliveries_.empty() ? std::min(deadline, ends_at_) : os::steady_now());
    if (is_ready(stopping)) {
      return Stopped{};
    }
    if (auto failed = is_ready(mail) ? read_mailbox() : std::nullopt) {
      return std::move(*failed);
    }
    if (is_ready(agents)) {
      read_some<ToAgent>(agents_.socket(),
                         [this](Envelope& envelope) { return on_agent(envelope); });
    }
    if (is_ready(doors)) {
      read_some<ToDoor>(doors_.socket(), [this](Envelope& envelope) { return on_door(envelope); });
    }
    if (is_ready(keys)) {
      key_check_.answer_pending();
    }
    if (is_ready(agents_left) || is_ready(doors_left)) {
      agents_.notice_disconnections();
      doors_.notice_disconnections();
    }
    pass_on();
    deliver_some();
  }
  return TimeIsUp{};
}

void Gateway::deliver_some() {
  for (int i = 0; i < kMessagesPerTurn && !deliveries_.empty(); ++i, deliveries_.pop_front()) {
    agents_.send(deliveries_.front().session, deliveries_.front().message.bytes);
  }
}

void Gateway::pass_on() {
  for (ClientRequest& request : router_.tracker().take_requests()) {
    routes_.to_request_lane(std::move(request));
  }
  for (const auto& [node, verdict] : router_.owners().take_verdicts()) {
    routes_.to_node(node, verdict);
  }
  for (const auto& [door, message] : router_.take_outgoing()) {
    send_to(doors_.socket(), door, encode(message));
  }
}

void Gateway::post(const GatewayMessage& message) {
  GatewayMessage copy = message;
  bool was_empty = false;
  {
    const std::scoped_lock lock(mailbox_mutex_);
    was_empty = mailbox_.empty();
    mailbox_.push_back(std::move(copy));
  }
  if (was_empty) {
    ::eventfd_write(mail_event_.get(), 1);
  }
}

std::optional<StoreFailed> Gateway::read_mailbox() {
  eventfd_t count = 0;
  ::eventfd_read(mail_event_.get(), &count);
  std::vector<GatewayMessage> mail;
  {
    const std::scoped_lock lock(mailbox_mutex_);
    mail.swap(mailbox_);
  }
  std::optional<StoreFailed> failure;
  for (GatewayMessage& message : mail) {
    std::visit(
        Overloaded{[&](Answer& answer) { router_.tracker().answer(std::move(answer)); },
                   [&](AgentDelivery& delivery) { deliveries_.push_back(std::move(delivery)); },
                   [&](const JobsEnded& ended) { router_.tracker().on_ended(ended); },
                   [&](const NodeOccupancy& occupancy) { router_.on_occupancy(occupancy); },
                   [&](const TokenChange& change) { router_.authorizer().tokens().adopt(change); },
                   [&](const DeliveryWanted& wanted) { router_.on_delivery_wanted(wanted); },
                   [&](const AccountCheck& check) {
                     router_.on_account_check(check, routes_.known_uid(check.user, check.host));
                   },
                   [&](ClientRequest& sampled) { routes_.to_request_lane(std::move(sampled)); },
                   [&](PoolOrder& order) { pass_on(std::move(order)); },
                   [&](Staff& staff) { router_.authorizer().set_staff(std::move(staff)); },
                   [&](const StoreFailed& failed) { failure = failed; }},
        message);
  }
  return failure;
}

Result<> Gateway::on_door(Envelope& envelope) {
  const Sessions::Session* session = doors_.find(envelope);
  if (session == nullptr && !keys_->admits(Port::door, key_of(envelope.body), os::now())) {
    return disconnect_revoked(envelope);
  }
  if (envelope.body.to_string_view() == kWhoLeads) {
    doors_.answer_who_leads(envelope, announcement_);
    return {};
  }
  DROVER_TRY(FromDoor message, decode<FromDoor>(envelope.body.to_string_view()));
  const std::string& door = envelope.peer;
  // A message that comes before the hello was meant for an earlier connection. It is dropped, and
  // its sender will repeat it.
  const auto in_session = [&](auto& held) {
    if (session != nullptr) {
      on_door_message(door, std::move(held));
    }
    return Result<>{};
  };
  return std::visit(
      Overloaded{[&](Enrol& request) { return enrol(envelope, request); },
                 [&](DoorHello& hello) { return admit_door(envelope, hello); }, in_session},
      message);
}

Result<> Gateway::admit_door(Envelope& envelope, const DoorHello& hello) {
  const HostKeys* host = keys_->host_of(Port::door, key_of(envelope.body));
  DROVER_CHECK(host == nullptr ? fail(Fault::forbidden, "a token can only join a host")
                               : check_version(hello.version));
  std::optional<std::string> replaced_message;
  if (!hello.is_direct) {
    replaced_message = replaced<ToDoor>(Port::door, host->name);
  }
  const SessionId id = doors_.begin(envelope, host->name, std::move(replaced_message)).id;
  router_.on_door_joined(envelope.peer, *host, hello);
  doors_.send(id, encode(ToDoor(welcome_)));
  return {};
}

void Gateway::on_door_message(const std::string& door, RelayedCall call) {
  router_.on_call(door, std::move(call), os::now());
  for (const AuditEntry& change : router_.take_key_changes()) {
    routes_.to_audit_log(change);
    on_keys_changed();
  }
}

void Gateway::on_door_message(const std::string& door, const ClientLeft& left) {
  router_.on_client_left({door, left.connection});
}

void Gateway::on_door_message(const std::string& door, const HelperFailed& failure) {
  router_.on_helper_failed(door, failure);
}

void Gateway::on_door_message(const std::string& door, UserGroups answer) {
  router_.on_user_groups(door, std::move(answer), os::now());
}

Result<> Gateway::enrol(Envelope& envelope, const Enrol& request) {
  DROVER_TRY(HostKeys host,
             keys_->enrol(key_of(envelope.body), request, os::now(), check_is_gone(request.name)));
  spdlog::info("host {} has new keys, with the role {}", host.name, to_string(host.role));
  routes_.to_audit_log({.host = host.name,
                        .what = fmt::format("enrol key {}, with the role {}",
                                            fingerprint(host.door_key), to_string(host.role))});
  Enrolled enrolled{std::move(host), welcome_.server};
  if (!request.server_address.empty() && request.server_address == enrolled.host.server_address) {
    DROVER_TRY(enrolled.server_files, files_for_standby());
  }
  send_to(doors_.socket(), envelope.peer, encode(ToDoor(std::move(enrolled))));
  on_keys_changed();
  return {};
}

void Gateway::pass_on(PoolOrder order) {
  // Its pool has stopped it, so no earlier node of its name is about to reconnect.
  if (order.program == PoolProgram::start) {
    left_at_[order.node] = os::steady_now() - std::chrono::minutes(1);
  }
  routes_.to_pool(std::move(order));
}

Result<> Gateway::check_is_gone(const std::string& node) {
  constexpr int kMissedHeartbeats = 3;
  if (agents_.has_host(node) || doors_.has_host(node)) {
    return fail(Fault::busy, "a node named {} is connected", printable(node));
  }
  // A node that is only cut off goes on with its jobs until its lease is over. A new one of its
  // name would have them run again.
  const std::optional<Duration> lease = welcome_.node_settings.lease;
  const Duration silence = kMissedHeartbeats * heartbeat_interval(lease);
  const auto left = left_at_.find(node);
  const auto absent = os::steady_now() - (left == left_at_.end() ? started_ : left->second);
  if (router_.authorizer().has_jobs_on(node) && (!lease || absent < *lease + silence)) {
    return fail(Fault::busy,
                "the last node named {0} may still be running its jobs, until its lease is over or "
                "an operator has run 'drover abandon {0}'",
                printable(node));
  }
  return absent < silence
             ? fail(Fault::busy, "a node named {} may be about to reconnect", printable(node))
             : Result<>{};
}

Result<ServerFiles> Gateway::files_for_standby() const {
  ServerFiles files{.keys = keys_->list()};
  DROVER_TRY(const KeyPair key, load_server_key(folder_));
  files.secret_key = key.secret_key;
  DROVER_TRY(files.etcd_settings, os::read_file(folder_.etcd_settings(), limits::kConfigFile));
  DROVER_TRY(files.configuration, os::read_file(folder_.server_config(), limits::kConfigFile));
  return files;
}

std::string Gateway::make_announcement() const {
  const KeyList& list = keys_->list();
  return to_frame({welcome_.cluster,
                   welcome_.epoch,
                   list.server_addresses(),
                   {list.server_key, list.next_server_key}});
}

void Gateway::on_keys_changed() {
  if (keys_->has_rotated()) {
    ends_at_ = std::min(ends_at_, os::steady_now() + std::chrono::milliseconds(100));
  }
  doors_.cut_off_revoked(*keys_);
  agents_.cut_off_revoked(*keys_);
  if (std::string now = make_announcement(); now != announcement_) {
    announcement_ = std::move(now);
    doors_.announce(announcement_);
    agents_.announce(announcement_);
  }
}

Result<> Gateway::on_agent(Envelope& envelope) {
  const Sessions::Session* session = agents_.find(envelope);
  const HostKeys* host =
      keys_->host_of(Port::agent, session != nullptr ? session->key : key_of(envelope.body));
  if (host == nullptr) {
    return disconnect_revoked(envelope);
  }
  if (envelope.body.to_string_view() == kWhoLeads) {
    agents_.answer_who_leads(envelope, announcement_);
    return {};
  }
  DROVER_TRY(FromAgent message, decode<FromAgent>(envelope.body.to_string_view()));
  DROVER_CHECK(validate(message));
  const auto pass_to_node = [&](auto& report) {
    // A message that comes before the hello was meant for an earlier connection, and the agent will
    // send it again.
    if (session != nullptr) {
      routes_.to_node(host->name, std::move(report));
    }
    return Result<>{};
  };
  return std::visit(
      Overloaded{[&](AgentHello& hello) { return admit_agent(envelope, *host, std::move(hello)); },
                 pass_to_node},
      message);
}

Result<> Gateway::admit_agent(Envelope& envelope, const HostKeys& host, AgentHello hello) {
  if (hello.node != host.name) {
    return fail(Fault::forbidden, "this key is for {0}, not {1}; put name = \"{0}\" in host.toml",
                host.name, quote(hello.node));
  }
  if (hello.facts.is_desktop != (host.role == HostRole::desktop)) {
    return fail(
        Fault::forbidden,
        "the key of {} has the role {}; put desktop = {} in host.toml, or join with another token",
        host.name, to_string(host.role), !hello.facts.is_desktop);
  }
  DROVER_CHECK(check_lineage(hello, welcome_));
  const SessionId id =
      agents_.begin(envelope, host.name, replaced<ToAgent>(Port::agent, host.name)).id;
  const Time now = os::now();
  hello.facts.clock_ahead =
      std::clamp(hello.clock.value_or(now), Time{}, limits::kLatestTime) - now;
  Welcome welcome = welcome_;
  welcome.stamp = hello.stamp;
  // A personal cluster has only one user, and a guest's door is not asked about accounts.
  const bool verifies_owners = address_ && !is_guest(host.role);
  routes_.to_node(host.name, AgentJoined{id, std::move(hello), verifies_owners});
  agents_.send(id, encode(ToAgent(std::move(welcome))));
  return {};
}

}  // namespace drover
