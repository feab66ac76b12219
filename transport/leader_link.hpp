#pragma once

#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/protocol/announcement.hpp"
#include "transport/known_servers.hpp"
#include "transport/uplink.hpp"

namespace drover {

/// A host's connection to whichever server leads. It is used like an Uplink, and a change of leader
/// looks like a connection that broke and came back.
///
/// It stays connected to every server, and only a leader answers. So a host need not notice that
/// the old leader has died or hangs: it changes over as soon as a server with a higher epoch
/// speaks.
class LeaderLink {
 public:
  using Change = Uplink::Change;

  /// `seen` is the last leader that this host has known. One before that is ignored.
  LeaderLink(zmq::context_t& context, KnownServers servers, ConnectionKeys connection_keys,
             Announcement seen = {});

  /// A message is dropped if there is no leader.
  void send(std::string_view message);
  void send(zmq::message_t message);
  std::optional<zmq::message_t> receive();
  /// Returns the next change to the connection, if there is one. Call it when a poll item is ready,
  /// and when deadline() comes.
  std::optional<Change> next_change();
  [[nodiscard]] os::SteadyTime deadline() const;

  /// The items are valid until the next call of receive() or next_change().
  std::vector<zmq::pollitem_t> poll_items();
  /// Waits for this link and for `others`, until `latest` at the most.
  void wait(std::span<zmq::pollitem_t> others = {}, os::SteadyTime latest = os::SteadyTime::max());

 private:
  struct Server {
    std::string endpoint;
    std::unique_ptr<Uplink> uplink;
    std::optional<Announcement> announcement;
    std::string key;  ///< The one by which `uplink` expects to know it.
    bool has_shaken_hands = false;
    int failed_handshakes = 0;
    os::SteadyTime next_key_tried{};
  };

  void connect_to_known();
  void connect(Server& server, const std::string& key);
  /// A handshake that fails again and again may mean that the server has changed to its next key.
  void try_other_key(Server& server, Change change);
  void learn(const Announcement& news);
  void notice_change(Server& server, Change change);
  void read_announcements(Server& server);
  void choose_leader();

  zmq::context_t* context_;
  KnownServers known_;
  ConnectionKeys connection_keys_;
  std::list<Server> servers_;
  Server* leader_ = nullptr;
  Announcement seen_;
  std::deque<Change> changes_;
  /// When to report that a server has refused the key, unless another has accepted it by then.
  os::SteadyTime refusal_due_ = os::SteadyTime::max();
};

}  // namespace drover
