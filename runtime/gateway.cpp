#include "runtime/gateway.hpp"

#include <spdlog/spdlog.h>
#include <sys/eventfd.h>

#include "core/limits.hpp"

namespace drover {
namespace {

/// Keeps one busy socket from starving the other.
constexpr int kReadsPerTurn = 512;

template <class Handler>
void read_some(zmq::socket_t& socket, Handler handle) {
  for (int i = 0; i < kReadsPerTurn; ++i) {
    auto envelope = receive_from(socket);
    if (!envelope) {
      return;
    }
    handle(std::move(*envelope));
  }
}

Result<> check_hello(const AgentHello& hello, const Welcome& welcome) {
  DROVER_CHECK(check_version(hello.version));
  DROVER_CHECK(validate_plain_name(hello.node));
  if (hello.capacity.cores == 0 || hello.capacity.cores > limits::kCores ||
      hello.capacity.memory.count > limits::kAmount) {
    return fail(Fault::invalid, "a node cannot have {}", to_string(hello.capacity));
  }
  return check_lineage(hello, welcome);
}

}  // namespace

Gateway::Gateway(ClusterFolder folder, ServerKeys keys, Welcome welcome)
    : folder_(std::move(folder)),
      welcome_(std::move(welcome)),
      key_check_(context_, std::move(keys)),
      doors_(key_check_.make_listener(Role::door)),
      agents_(key_check_.make_listener(Role::agent)),
      agent_monitor_(context_, agents_, ZMQ_EVENT_DISCONNECTED),
      mail_bell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

Result<> Gateway::listen(Routes routes) {
  routes_ = std::move(routes);
  if (routes_.to_node) {
    DROVER_CHECK(listen_on(agents_, folder_.server_endpoint(Role::agent)));
  }
  return listen_on(doors_, folder_.server_endpoint(Role::door));
}

Gateway::Ending Gateway::run(int stop, os::SteadyTime deadline) {
  std::array items = {readable(stop),   readable(mail_bell_.get()), readable(agents_),
                      readable(doors_), key_check_.poll_item(),     agent_monitor_.poll_item()};
  const auto& [stopping, mail, agents, doors, keys, disconnections] = items;
  while (os::steady_now() < deadline) {
    wait_for(items, deadline);
    if (is_ready(stopping)) {
      return Stopped{};
    }
    if (auto failed = is_ready(mail) ? read_mailbox() : std::nullopt) {
      return std::move(*failed);
    }
    if (is_ready(agents)) {
      read_some(agents_, [this](Envelope envelope) { on_agent(std::move(envelope)); });
    }
    if (is_ready(doors)) {
      read_some(doors_, [this](const Envelope& envelope) { on_door(envelope); });
    }
    if (is_ready(keys)) {
      key_check_.answer_pending();
    }
    if (is_ready(disconnections)) {
      notice_disconnections();
    }
    for (auto& [to, reply] : switchboard_.take_replies()) {
      send_to(doors_, to.first, encode(ToDoor(RelayedReply{to.second, std::move(reply)})));
    }
  }
  return TimeIsUp{};
}

void Gateway::post(const GatewayMessage& message) {
  Packed<GatewayMessage> packed = pack(message);
  bool was_empty = false;
  {
    const std::scoped_lock lock(mailbox_mutex_);
    was_empty = mailbox_.empty();
    mailbox_.push_back(std::move(packed));
  }
  if (was_empty) {
    ::eventfd_write(mail_bell_.get(), 1);
  }
}

std::optional<StoreFailed> Gateway::read_mailbox() {
  eventfd_t rings = 0;
  ::eventfd_read(mail_bell_.get(), &rings);
  std::vector<Packed<GatewayMessage>> mail;
  {
    const std::scoped_lock lock(mailbox_mutex_);
    mail.swap(mailbox_);
  }
  std::optional<StoreFailed> failure;
  for (const Packed<GatewayMessage>& packed : mail) {
    GatewayMessage message = packed.unpack().value();
    std::visit(Overloaded{[&](Answer& answer) { switchboard_.answer(std::move(answer)); },
                          [&](const Delivery& delivery) { deliver(delivery); },
                          [&](const JobsEnded& ended) {
                            for (const JobId& job : ended.jobs) {
                              switchboard_.on_ended(job);
                            }
                          },
                          [&](const StoreFailed& failed) { failure = failed; }},
               message);
  }
  return failure;
}

void Gateway::on_door(const Envelope& envelope) {
  Result<FromDoor> message = decode<FromDoor>(envelope.body.to_string_view());
  if (!message) {
    send_to(doors_, envelope.peer, encode(ToDoor(message.error())));
  } else if (const auto* hello = std::get_if<DoorHello>(&*message)) {
    const Result<> checked = check_version(hello->version);
    send_to(doors_, envelope.peer, encode(checked ? ToDoor(welcome_) : ToDoor(checked.error())));
    if (checked) {
      welcomed_doors_.insert(envelope.peer);
    }
  } else if (const auto* left = std::get_if<ClientLeft>(&*message)) {
    switchboard_.on_left({envelope.peer, left->connection});
  } else if (welcomed_doors_.contains(envelope.peer)) {
    if (auto inquiry =
            switchboard_.accept(envelope.peer, std::get<RelayedCall>(std::move(*message)))) {
      routes_.to_desk(std::move(*inquiry));
    }
  }
}

void Gateway::on_agent(Envelope envelope) {
  const auto handle = [&](FromAgent message) -> Result<> {
    if (auto* hello = std::get_if<AgentHello>(&message)) {
      return admit_agent(envelope, std::move(*hello));
    }
    // What comes before the hello was meant for an earlier connection, and will be sent again.
    if (const auto found = session_by_peer_.find(envelope.peer); found != session_by_peer_.end()) {
      auto* result = std::get_if<AttemptResult>(&message);
      routes_.to_node(sessions_.at(found->second).node,
                      result != nullptr ? NodeMessage(std::move(*result)) : Heartbeat{});
    }
    return {};
  };
  if (const Result<> handled = decode<FromAgent>(envelope.body.to_string_view()).and_then(handle);
      !handled) {
    spdlog::warn("refused an agent: {}", handled.error().message);
    send_to(agents_, envelope.peer, encode(ToAgent(handled.error())));
  }
}

Result<> Gateway::admit_agent(Envelope& envelope, AgentHello hello) {
  DROVER_CHECK(check_hello(hello, welcome_));
  // The connection may have inherited its descriptor from one whose end has not been read yet.
  notice_disconnections();
  if (const auto old = session_by_peer_.find(envelope.peer); old != session_by_peer_.end()) {
    end_session(old->second);
  }
  if (const auto old = session_by_node_.find(hello.node); old != session_by_node_.end()) {
    const Error replaced{Fault::forbidden, "another agent has joined as node " + hello.node};
    deliver({old->second, pack(ToAgent(replaced))});
  }
  if (const auto old = session_by_node_.find(hello.node); old != session_by_node_.end()) {
    end_session(old->second);
  }

  const SessionId id{++last_session_};
  const Session& session =
      sessions_[id] = {envelope.peer, hello.node, envelope.body.get(ZMQ_SRCFD)};
  session_by_peer_[session.peer] = id;
  session_by_node_[session.node] = id;
  session_by_descriptor_[session.descriptor] = id;
  spdlog::info("node {} joined with {}", hello.node, to_string(hello.capacity));
  routes_.to_node(session.node, AgentJoined{id, std::move(hello)});
  deliver({id, pack(ToAgent(welcome_))});
  return {};
}

void Gateway::deliver(const Delivery& delivery) {
  const auto found = sessions_.find(delivery.session);
  if (found != sessions_.end() && !send_to(agents_, found->second.peer, delivery.message.bytes)) {
    end_session(delivery.session);
  }
}

void Gateway::notice_disconnections() {
  while (const auto event = agent_monitor_.next()) {
    if (const auto found = session_by_descriptor_.find(event->descriptor);
        found != session_by_descriptor_.end()) {
      end_session(found->second);
    }
  }
}

void Gateway::end_session(SessionId id) {
  const auto ended = sessions_.extract(id);
  if (ended.empty()) {
    return;
  }
  const Session& session = ended.mapped();
  session_by_peer_.erase(session.peer);
  session_by_node_.erase(session.node);
  session_by_descriptor_.erase(session.descriptor);
  spdlog::info("node {} left", session.node);
  routes_.to_node(session.node, AgentLeft{id});
}

}  // namespace drover
