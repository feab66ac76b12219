#include "runtime/gateway/sessions.hpp"

#include <spdlog/spdlog.h>

#include "transport/listener.hpp"

namespace drover {

Sessions::Sessions(zmq::context_t& context, KeyAuthenticator& check, Port port, OnEnd on_end)
    : port_(port),
      on_end_(std::move(on_end)),
      socket_(check.make_listener(port)),
      monitor_(context, socket_, ZMQ_EVENT_DISCONNECTED) {}

const Sessions::Session* Sessions::find(Envelope& envelope) {
  const auto found = by_peer_.find(envelope.peer);
  const Session* session = found == by_peer_.end() ? nullptr : &sessions_.at(found->second);
  // A peer can choose its routing id but not its key, so the key must match too.
  return session != nullptr && session->key == key_of(envelope.body) ? session : nullptr;
}

const Sessions::Session& Sessions::begin(Envelope& envelope, const std::string& host,
                                         std::optional<std::string> replaced_message) {
  // The new connection may have the descriptor of an old one whose disconnection has not been read
  // yet, which must not end the new session.
  notice_disconnections();
  if (const auto old = by_peer_.find(envelope.peer); old != by_peer_.end()) {
    end(old->second);
  }
  if (const auto old = by_host_.find(host); replaced_message && old != by_host_.end()) {
    send_to(socket_, sessions_.at(old->second).peer, *replaced_message);
    end(old->second);
  }
  const SessionId id{++last_session_};
  const Session& session = sessions_[id] = {id, envelope.peer, key_of(envelope.body), host,
                                            envelope.body.get(ZMQ_SRCFD)};
  by_peer_[session.peer] = id;
  by_descriptor_[session.descriptor] = id;
  if (replaced_message) {
    by_host_[host] = id;
    spdlog::info("the {} on {} has connected", to_string(port_), host);
  }
  return session;
}

void Sessions::send(SessionId id, std::string_view bytes) {
  const auto found = sessions_.find(id);
  if (found != sessions_.end() && !send_to(socket_, found->second.peer, bytes)) {
    end(id);
  }
}

void Sessions::answer_who_leads(Envelope& envelope, std::string_view announcement) {
  notice_disconnections();
  askers_by_descriptor_[envelope.body.get(ZMQ_SRCFD)] = envelope.peer;
  send_to(socket_, envelope.peer, announcement);
}

void Sessions::announce(std::string_view announcement) {
  for (const auto& [descriptor, peer] : askers_by_descriptor_) {
    send_to(socket_, peer, announcement);
  }
}

void Sessions::notice_disconnections() {
  while (const auto event = monitor_.next()) {
    askers_by_descriptor_.erase(event->descriptor);
    if (const auto found = by_descriptor_.find(event->descriptor); found != by_descriptor_.end()) {
      end(found->second);
    }
  }
}

void Sessions::cut_off_revoked(const Keyring& keys) {
  notice_disconnections();
  for (auto next = sessions_.begin(); next != sessions_.end();) {
    if (const Session& session = (next++)->second; keys.host_of(port_, session.key) == nullptr) {
      drop_connection(session.descriptor);
      end(session.id);
    }
  }
}

void Sessions::end(SessionId id) {
  const auto ended = sessions_.extract(id);
  const Session& session = ended.mapped();
  by_peer_.erase(session.peer);
  if (const auto own = by_descriptor_.find(session.descriptor);
      own != by_descriptor_.end() && own->second == id) {
    by_descriptor_.erase(own);
  }
  if (const auto own = by_host_.find(session.host); own != by_host_.end() && own->second == id) {
    by_host_.erase(own);
    spdlog::info("the {} on {} has left", to_string(port_), session.host);
  }
  on_end_(session);
}

}  // namespace drover
