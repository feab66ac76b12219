#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/protocol/client_protocol.hpp"

namespace drover {

/// Keeps the groups of callers up to date where a token or a user's key names them, and no kernel
/// does. It asks the door of a host that knows their account. It does no I/O.
class GroupCache {
 public:
  /// Call this only for a door that can look users up.
  void on_door_joined(const std::string& door, const std::string& host);
  void on_door_left(const std::string& door);
  void on_answer(const std::string& host, UserGroups answer, Time now);

  /// Updates the caller's groups from their own host, or from `server_host` if that cannot be
  /// asked. Until the answer has come it fails with Fault::busy, which makes a client repeat its
  /// call.
  Result<> update(Caller& caller, const std::string& server_host, Time now);

  /// Has the host look the user up now. Returns false if it has no door that can be asked.
  bool ask(const std::string& host, const std::string& user);

  /// The questions that are to be sent, each with its door.
  std::vector<std::pair<std::string, LookUpUser>> take_questions() {
    return std::exchange(questions_, {});
  }

 private:
  struct Entry {
    std::optional<std::vector<std::string>> groups;
    std::optional<Error> failure;
    std::optional<Time> answered;  ///< This is absent while the door is being asked.
  };
  struct Source {
    std::string door;
    std::map<std::string, Entry> users;
  };

  std::map<std::string, Source> source_by_host_;
  std::map<std::string, std::string> host_by_door_;
  std::vector<std::pair<std::string, LookUpUser>> questions_;
};

}  // namespace drover
