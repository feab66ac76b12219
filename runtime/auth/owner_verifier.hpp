#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/protocol/messages/messages.hpp"
#include "runtime/auth/group_cache.hpp"

namespace drover {

/// Finds out whether a user's name on a node still stands for the person who submitted under it,
/// before that node first runs one of their jobs. It does no I/O.
///
/// It asks the node's door for the name's user id. If that is the id which the submit host is known
/// to have, the account is the same. If not, the hosts may simply number their accounts
/// differently, so the submit host is asked whether its own id has changed. The node's id then goes
/// into each launch order, and the node refuses to start a job under any other.
class OwnerVerifier {
 public:
  /// Questions go to the doors through `accounts`.
  explicit OwnerVerifier(GroupCache& accounts) : accounts_(&accounts) {}

  /// `check` must name a node. `known_uid` is the user's id on the submit host, if that is known.
  void verify(const AccountCheck& check, std::optional<UserId> known_uid);
  void on_answer(const std::string& host, const std::string& user, std::optional<UserId> uid);
  /// Stops waiting for that host, so that a door which is away holds up no job.
  void on_door_left(const std::string& host);

  /// The verdicts that are ready, each with the node that asked for it.
  std::vector<std::pair<std::string, AccountVerdict>> take_verdicts() {
    return std::exchange(verdicts_, {});
  }

 private:
  struct Verification {
    std::string node;
    AccountVerdict verdict;
    std::optional<UserId> known_uid;
    bool has_heard_node = false;
  };

  void ask(const std::string& host, Verification verification);
  void advance(Verification verification, std::optional<UserId> uid);

  GroupCache* accounts_;
  /// By the host whose answer is awaited, and the user.
  std::multimap<std::pair<std::string, std::string>, Verification> waiting_;
  std::vector<std::pair<std::string, AccountVerdict>> verdicts_;
};

}  // namespace drover
