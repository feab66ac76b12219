#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>
#include <vector>

#include "core/protocol/messages/messages.hpp"
#include "runtime/gateway/return_address.hpp"

namespace drover {

/// Carries questions from a user's clients to that same user's helpers on other hosts, and the
/// responses back. Tasks, terminals and files all travel this way. It does no I/O.
///
/// It stores nothing. A question stays here until it is responded to, and both ends repeat their
/// calls after any break, so a stream outlives a restart of the server or of either door.
class Relay {
 public:
  struct HelperToStart {
    std::string host;
    std::string user;
  };

  void ask(const ReturnAddress& from, const Caller& caller, Ask ask);
  void listen(const ReturnAddress& from, const Caller& caller, const Listen& listen);
  void respond(const ReturnAddress& from, const Caller& caller, Respond respond);
  /// Fails the questions that wait for a helper which cannot be started or reached.
  void give_up(const std::string& user, const Helper& helper, const Error& why);
  void on_client_left(const ClientId& client);
  void on_door_left(const std::string& door, const std::string& host);

  [[nodiscard]] bool has_question(const Caller& caller, const Helper& helper) const;
  /// Whether a question waits for this user's helper for files on this host.
  [[nodiscard]] bool has_file_question(const std::string& user, const std::string& host) const;

  // What the calls above have produced.
  std::vector<Outgoing> take_replies() { return std::exchange(replies_, {}); }
  std::vector<HelperToStart> take_helpers_to_start() {
    return std::exchange(helpers_to_start_, {});
  }

 private:
  /// A user and one of their helpers.
  using ChannelKey = std::pair<std::string, Helper>;
  struct Question {
    RequestKey ticket;
    JobId job;
    ReturnAddress asker;
    std::string body;
    std::optional<ClientId> taken_by;
  };
  /// The questions for one helper, and the calls in which it listens for them.
  struct Channel {
    std::list<Question> questions;
    std::deque<ReturnAddress> listening;
    /// The helpers that are listening, or are busy with a question.
    std::set<ClientId> helpers;
    bool is_helper_starting = false;
  };

  static ChannelKey key_of_channel(const std::string& user, Helper helper);
  bool admit(const ReturnAddress& from, const ChannelKey& key, Bytes size);
  void release_load(const std::string& user, Bytes size);
  template <class Test>
  void drop_questions(const ChannelKey& key, Channel& channel, Test should_drop);
  void advance(const ChannelKey& key);

  std::map<ChannelKey, Channel> channels_;
  std::map<ClientId, std::set<ChannelKey>> channels_by_client_;
  std::map<std::string, Bytes> load_by_user_;
  Bytes load_;
  std::vector<Outgoing> replies_;
  std::vector<HelperToStart> helpers_to_start_;
};

}  // namespace drover
