#include "runtime/replication/peer_network.hpp"

#include <algorithm>
#include <utility>

#include "core/protocol/codec/wire_impl.hpp"

namespace drover::replication {

PeerNetwork::PeerNetwork(ServerAddress own, KeyPair server_key)
    : own_(std::move(own)),
      server_key_(std::move(server_key)),
      key_check_(
          context_, server_key_.secret_key,
          [this](Port /*port*/, const std::string& key) { return key == server_key_.public_key; }),
      reports_(key_check_.make_listener(Port::door)) {}

Result<> PeerNetwork::listen() { return listen_on(reports_, own_.peers().endpoint(Port::door)); }

void PeerNetwork::connect(Peer& peer) {
  peer.is_connected = false;
  peer.uplink.reset();
  peer.uplink = std::make_unique<Uplink>(
      context_, ServerAddress{peer.address, own_.port}.peers().endpoint(Port::door),
      ConnectionKeys{server_key_, server_key_.public_key});
}

void PeerNetwork::set_peers(const std::map<std::string, std::string>& addresses) {
  std::erase_if(peers_, [&](const auto& one) { return !addresses.contains(one.first); });
  for (const auto& [name, address] : addresses) {
    if (Peer& peer = peers_[name]; std::exchange(peer.address, address) != address) {
      connect(peer);
    }
  }
}

void PeerNetwork::reconnect() {
  for (auto& [name, peer] : peers_) {
    connect(peer);
  }
}

std::vector<std::string> PeerNetwork::unreachable() const {
  std::vector<std::string> names;
  for (const auto& [name, peer] : peers_) {
    if (!peer.is_connected) {
      names.push_back(fmt::format("{} ({}, TCP port {})", name, peer.address, own_.peers().port));
    }
  }
  return names;
}

void PeerNetwork::send(const Send& order) {
  const auto found = peers_.find(order.to);
  if (found == peers_.end()) {
    return;
  }
  if (const Peer& peer = found->second; !std::holds_alternative<StandbyReport>(order.message)) {
    send_to(reports_, peer.routing_id, encode(order.message));
  } else if (peer.is_connected) {
    peer.uplink->send(encode(order.message));
  }
}

std::vector<PeerNetwork::Event> PeerNetwork::receive(std::span<zmq::pollitem_t> wake,
                                                     os::SteadyTime deadline) {
  std::vector items = {key_check_.poll_item(), readable(reports_)};
  for (auto& [name, peer] : peers_) {
    std::ranges::copy(peer.uplink->poll_items(), std::back_inserter(items));
  }
  wait_for(wake, items, deadline);

  std::vector<Event> events;
  key_check_.answer_pending();
  while (std::optional<Envelope> envelope = receive_from(reports_)) {
    Result<PeerMessage> message = decode<PeerMessage>(envelope->body.to_string_view());
    const auto* report = message ? std::get_if<StandbyReport>(&*message) : nullptr;
    if (report != nullptr && peers_.contains(report->sender)) {
      peers_.at(report->sender).routing_id = std::move(envelope->peer);
      events.emplace_back(std::move(*message));
    }
  }
  for (auto& [name, peer] : peers_) {
    while (const std::optional<zmq::message_t> bytes = peer.uplink->receive()) {
      if (Result<PeerMessage> message = decode<PeerMessage>(bytes->to_string_view())) {
        events.emplace_back(std::move(*message));
      }
    }
    while (const auto change = peer.uplink->next_change()) {
      peer.is_connected = change == Uplink::Change::connected;
      if (!peer.is_connected) {
        events.emplace_back(Disconnected{name});
      }
    }
  }
  return events;
}

}  // namespace drover::replication
