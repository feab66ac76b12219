#include "agent/steps/posix/tunnel_server.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "client/streams/job_connection.hpp"
#include "core/base/limits.hpp"
#include "os/network.hpp"
#include "transport/crypto.hpp"
#include "transport/curve_keys.hpp"

namespace drover::steps {

using frontend::SessionKey;

void TunnelServer::wait(std::vector<pollfd> others, os::SteadyTime deadline) {
  constexpr Duration kPauseAfterFailure = std::chrono::seconds(1);
  // Steps on this node need no server, so a failure only makes the relay try again later.
  const auto check = [&](const Result<>& worked) {
    if (!worked) {
      listener_.reset();
      client_.reset();
      connect_at_ = os::steady_now() + kPauseAfterFailure;
      std::ranges::for_each(awaited_, [](auto& node) { node.second.waking.reset(); });
    }
  };
  check(serve_relay());
  serve();
  others.push_back({poller_.descriptor(), POLLIN, 0});
  if (direct_) {
    others.push_back({direct_.get(zmq::sockopt::fd), POLLIN, 0});
  }
  deadline = opened_.empty() ? deadline : os::steady_now();
  if (client_) {
    check(client_->wait(others, deadline));
  } else {
    ::poll(others.data(), others.size(), os::poll_timeout_ms(std::min(deadline, connect_at_)));
  }
  check(serve_relay());
  serve();
}

Result<> TunnelServer::serve_relay() {
  const JobId& job = setup_->attempt.job;
  if (!client_ && os::steady_now() >= connect_at_) {
    DROVER_TRY(Client client, frontend::connect_from_job());
    listener_.emplace(client_.emplace(std::move(client)), Listen{Service::tasks, job});
  }
  while (client_) {
    DROVER_TRY(const auto question, listener_->next());
    if (!question) {
      break;
    }
    on_call(question->ticket, question->body);
  }
  for (auto next = awaited_.begin(); client_ && next != awaited_.end();) {
    auto& [node, awaited] = *next;
    if (!awaited.waking) {
      DROVER_TRY(awaited.waking,
                 client_->send(Ask{{Service::tasks, job, node},
                                   encode(frontend::TaskRequest{{}, frontend::OpenSteps{}})}));
    }
    auto response = client_->take(*awaited.waking);
    const bool has_failed = response && !frontend::expect_from_helper<Done>(std::move(*response));
    next = has_failed ? awaited_.erase(next) : std::next(next);
  }
  return {};
}

void TunnelServer::serve() {
  for (const uint64_t key : poller_.ready()) {
    if (const auto found = sessions_.find(keys_[key]); found != sessions_.end()) {
      found->second.tunnel.pump();
      answer_pull(found->second);
    }
  }
  // This comes last, since sending can use up the socket's one notice that a message has come.
  while (const auto envelope = direct_ ? receive_from(direct_) : std::nullopt) {
    on_call(envelope->peer, envelope->body.to_string_view());
  }
}

void TunnelServer::on_call(const ReplyTo& from, std::string_view bytes) {
  Result<TunnelCall> call = decode<TunnelCall>(bytes);
  const bool is_known = call && sessions_.contains(call->session);
  const bool may_open = call && std::holds_alternative<RequestKey>(from) &&
                        !closed_.contains(call->session) && call->parcel.first == 0 &&
                        call->parcel.received == 0;
  if (!is_known && !may_open) {
    reply(from, Error{Fault::conflict, "the job's first node has given up on this connection"});
    return;
  }
  Session& session = is_known ? sessions_.at(call->session) : open_session(*call);
  session.silence = {};
  session.tunnel.receive(std::move(call->parcel));
  std::ranges::move(session.tunnel.take_opened(), std::back_inserter(opened_));
  // Of two calls that wait, the later one stays.
  std::optional<WaitingCall> due = WaitingCall{from, call->serial};
  if (call->waits && (!session.pull || session.pull->serial <= call->serial)) {
    std::swap(due, session.pull);
  }
  if (due && (!call->waits || !session.pull || due->serial != session.pull->serial)) {
    reply(due->from, TunnelAnswer{due->serial, session.tunnel.queue().receipt(), endpoint_, key_});
  }
  answer_pull(session);
}

TunnelServer::Session& TunnelServer::open_session(const TunnelCall& call) {
  listen_directly();
  Session& session = sessions_[call.session];
  session.node = call.node;
  poller_.watch(session.tunnel.descriptor(), keys_.size(), session.interest, true, false);
  keys_.push_back(call.session);
  if (call.node.empty()) {
    return session;
  }
  if (const auto earlier = session_by_node_.extract(call.node)) {
    close_session(earlier.mapped());  // That node's manager has died, and its runners with it.
  }
  session_by_node_[call.node] = call.session;
  if (auto awaited = awaited_.extract(call.node)) {
    for (os::Fd& socket : awaited.mapped().sockets) {
      session.tunnel.add(std::move(socket));
    }
  }
  return session;
}

void TunnelServer::close_session(SessionKey key) {
  if (const std::optional<WaitingCall>& pull = sessions_.at(key).pull) {
    reply(pull->from, TunnelAnswer{pull->serial});
  }
  sessions_.erase(key);
  closed_.insert(key);
}

void TunnelServer::answer_pull(Session& session) {
  if (session.pull && session.tunnel.queue().has_unconfirmed()) {
    const WaitingCall pull = std::exchange(session.pull, std::nullopt).value();
    reply(pull.from, TunnelAnswer{pull.serial, session.tunnel.queue().parcel()});
  }
}

void TunnelServer::reply(const ReplyTo& to, const TunnelReply& reply) {
  if (const auto* peer = std::get_if<std::string>(&to)) {
    send_to(direct_, *peer, encode(reply));
  } else if (listener_) {
    listener_->respond_with(std::get<RequestKey>(to), encode(reply));
  }
}

/// Only callers that the server has vouched for learn the public key, without which CURVE's
/// handshake fails.
void TunnelServer::listen_directly() {
  const bool is_personal = setup_->server_address.empty();
  if (context_ || (!is_personal && !setup_->may_open_port)) {
    return;
  }
  zmq::socket_t socket = make_socket(context_.emplace(), zmq::socket_type::router);
  const KeyPair keys = make_key_pair();
  socket.set(zmq::sockopt::curve_server, true);
  socket.set(zmq::sockopt::curve_secretkey, keys.secret_key);
  socket.set(zmq::sockopt::maxmsgsize, static_cast<int64_t>(limits::kRelayedMessage.count));
  notice_dead_peers(socket);
  std::string endpoint = fmt::format("ipc://@drover-steps-{:016x}", random_bits());
  if (!is_personal) {
    const std::string host = os::address_towards(setup_->server_address).value_or("");
    endpoint =
        fmt::format("tcp://{}:*", host.find(':') == std::string::npos ? host : "[" + host + "]");
  }
  if (listen_on(socket, endpoint)) {
    endpoint_ = socket.get(zmq::sockopt::last_endpoint);
    key_ = keys.public_key;
    direct_ = std::move(socket);
  }
}

void TunnelServer::connect_to(const std::string& node, os::Fd socket) {
  const auto key = session_by_node_.find(node);
  if (key == session_by_node_.end()) {
    awaited_[node].sockets.push_back(std::move(socket));
    return;
  }
  // The launch follows at once, and the waiting call is answered with both.
  sessions_.at(key->second).tunnel.add(std::move(socket));
}

void TunnelServer::on_time(Duration elapsed) {
  // A client is not to blame for its silence while the server is away. A node that falls silent is
  // the server's to judge, which then ends the job.
  if (elapsed == Duration(0) || !client_ || !client_->is_connected()) {
    return;
  }
  for (auto next = sessions_.begin(); next != sessions_.end();) {
    auto& [key, session] = *next++;
    session.silence += session.node.empty() ? elapsed : Duration(0);
    if (session.node.empty() && session.silence > setup_->patience) {
      close_session(key);
    }
  }
}

bool TunnelServer::has_clients() const { return sessions_.size() > session_by_node_.size(); }

bool TunnelServer::has_client_links() const {
  return std::ranges::any_of(sessions_, [](const auto& entry) {
    return entry.second.node.empty() && entry.second.tunnel.has_links();
  });
}

}  // namespace drover::steps
