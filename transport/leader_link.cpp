#include "transport/leader_link.hpp"

#include <algorithm>
#include <utility>

namespace drover {

LeaderLink::LeaderLink(zmq::context_t& context, KnownServers servers,
                       ConnectionKeys connection_keys, Announcement seen)
    : context_(&context),
      known_(std::move(servers)),
      connection_keys_(std::move(connection_keys)),
      seen_(std::move(seen)) {
  connect_to_known();
  leader_ = known_.is_local() ? &servers_.front() : nullptr;
}

void LeaderLink::connect_to_known() {
  const std::vector<std::string> endpoints = known_.endpoints();
  std::erase_if(servers_, [&](const Server& server) {
    return &server != leader_ && std::ranges::count(endpoints, server.endpoint) == 0;
  });
  for (const std::string& endpoint : endpoints) {
    if (std::ranges::count(servers_, endpoint, &Server::endpoint) == 0) {
      connect(servers_.emplace_back(Server{endpoint}), connection_keys_.server_key);
    }
  }
}

void LeaderLink::connect(Server& server, const std::string& key) {
  server.uplink.reset();
  server.uplink = std::make_unique<Uplink>(*context_, server.endpoint,
                                           ConnectionKeys{connection_keys_.own, key});
  server.key = key;
  server.failed_handshakes = 0;
}

void LeaderLink::try_other_key(Server& server, Change change) {
  constexpr Duration kPauseBetweenTries = std::chrono::seconds(1);
  const bool has_failed = change == Change::disconnected && !server.has_shaken_hands;
  server.has_shaken_hands = change == Change::connected || change == Change::refused;
  server.failed_handshakes = has_failed ? server.failed_handshakes + 1 : 0;
  if (has_failed && server.key != connection_keys_.server_key) {
    connect(server, connection_keys_.server_key);
  } else if (server.failed_handshakes > 1 && !connection_keys_.next_server_key.empty() &&
             os::steady_now() >= server.next_key_tried + kPauseBetweenTries) {
    server.next_key_tried = os::steady_now();
    connect(server, connection_keys_.next_server_key);
  }
}

void LeaderLink::learn(const Announcement& news) {
  if (known_.learn(news.addresses)) {
    connect_to_known();
  }
  if (news.keys.size() == 2 && std::ranges::all_of(news.keys, is_key) &&
      news.keys != std::vector{connection_keys_.server_key, connection_keys_.next_server_key}) {
    connection_keys_.server_key = news.keys.front();
    connection_keys_.next_server_key = news.keys.back();
    known_.remember(connection_keys_);
  }
}

void LeaderLink::send(std::string_view message) {
  if (leader_ != nullptr) {
    leader_->uplink->send(message);
  }
}

void LeaderLink::send(zmq::message_t message) {
  if (leader_ != nullptr) {
    leader_->uplink->send(std::move(message));
  }
}

std::optional<zmq::message_t> LeaderLink::receive() {
  while (leader_ != nullptr && changes_.empty()) {
    std::optional<zmq::message_t> message = leader_->uplink->receive();
    const auto news = message ? announcement_in(message->to_string_view()) : std::nullopt;
    if (!news) {
      return message;
    }
    learn(*news);
  }
  return std::nullopt;
}

std::optional<LeaderLink::Change> LeaderLink::next_change() {
  if (known_.is_local()) {
    return leader_->uplink->next_change();
  }
  for (Server& server : servers_) {
    while (const std::optional<Change> change = server.uplink->next_change()) {
      notice_change(server, *change);
      try_other_key(server, *change);
    }
    if (&server != leader_) {
      read_announcements(server);
    }
  }
  choose_leader();
  if (os::steady_now() >= refusal_due_) {
    refusal_due_ = os::SteadyTime::max();
    changes_.push_back(Change::refused);
  }
  if (changes_.empty()) {
    return std::nullopt;
  }
  const Change change = changes_.front();
  changes_.pop_front();
  return change;
}

void LeaderLink::notice_change(Server& server, Change change) {
  // The gate of a standby, or a deposed leader, may not know a new key yet.
  constexpr Duration kTimeForOthers = std::chrono::seconds(3);
  while (server.uplink->receive()) {
    // What is left from the last connection is dropped.
  }
  server.announcement.reset();
  const bool is_only_one = servers_.size() == 1;
  if (&server == leader_) {
    leader_ = nullptr;
    changes_.push_back(Change::disconnected);
  } else if (change == Change::garbled || (change == Change::disconnected && is_only_one)) {
    changes_.push_back(change);
  }
  if (change == Change::connected) {
    server.uplink->send(kWhoLeads);
  } else if (change == Change::refused && is_only_one) {
    changes_.push_back(change);
  } else if (change == Change::refused && leader_ == nullptr) {
    refusal_due_ = std::min(refusal_due_, os::steady_now() + kTimeForOthers);
  }
}

void LeaderLink::read_announcements(Server& server) {
  while (const std::optional<zmq::message_t> message = server.uplink->receive()) {
    if (std::optional<Announcement> news = announcement_in(message->to_string_view())) {
      server.announcement = std::move(news);
    } else if (servers_.size() == 1 && !server.announcement) {
      // It has refused the question. Its answer to the hello will say what is wrong.
      server.announcement = Announcement{};
    }
  }
}

void LeaderLink::choose_leader() {
  Server* best = leader_;
  for (Server& server : servers_) {
    const std::optional<Announcement>& said = server.announcement;
    // A single server with a low epoch has an old store. It is let through, so that it is reported.
    const bool is_deposed = said && said->cluster == seen_.cluster && said->epoch < seen_.epoch &&
                            said->addresses.size() > 1;
    if (said && !is_deposed &&
        (best == nullptr || said->epoch > best->announcement.value().epoch)) {
      best = &server;
    }
  }
  if (best == leader_) {
    return;
  }
  if (Server* deposed = std::exchange(leader_, best)) {
    deposed->announcement.reset();
    deposed->uplink->reconnect();
    changes_.push_back(Change::disconnected);
  }
  changes_.push_back(Change::connected);
  refusal_due_ = os::SteadyTime::max();
  seen_ = best->announcement.value();
  learn(seen_);
}

os::SteadyTime LeaderLink::deadline() const {
  os::SteadyTime first = changes_.empty() ? refusal_due_ : os::steady_now();
  for (const Server& server : servers_) {
    first = std::min(first, server.uplink->deadline());
  }
  return first;
}

std::vector<zmq::pollitem_t> LeaderLink::poll_items() {
  std::vector<zmq::pollitem_t> items;
  for (const Server& server : servers_) {
    std::ranges::copy(server.uplink->poll_items(), std::back_inserter(items));
  }
  return items;
}

void LeaderLink::wait(std::span<zmq::pollitem_t> others, os::SteadyTime latest) {
  wait_for(others, poll_items(), std::min(latest, deadline()));
}

}  // namespace drover
