// The servers of a cluster that has standbys, as its leader sees them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/units.hpp"

namespace drover {

inline constexpr size_t kMostServers = 5;

enum class ServerState : uint8_t {
  away,     ///< The leader does not hear from it.
  copying,  ///< It is fetching a copy of the store.
  behind,   ///< It is catching up.
  slow,     ///< Its disk is too slow for commits to wait for it.
  in_step,  ///< It has every confirmed commit, and can take over.
  leader,
  kCount
};

inline std::string_view to_string(ServerState state) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"away", "copying", "behind", "slow", "in_step", "leader"});
  return kNames.at(static_cast<size_t>(state));
}

struct ServerView {
  std::string name;
  std::string address;
  ServerState state = ServerState::away;
  std::optional<uint64_t> commits_behind;
  std::optional<Duration> lag;  ///< The age of the oldest commit that it lacks.
  std::optional<uint32_t> percent_copied;
  DROVER_FIELDS(name, address, state, commits_behind, lag, percent_copied)
};

struct ServersView {
  std::vector<ServerView> servers;  ///< The leader is first. This is empty if no etcd is in use.
  uint32_t least_copies = 1;        ///< With fewer copies than this, changes wait.
  std::optional<std::string> etcd_problem;
  DROVER_FIELDS(servers, least_copies, etcd_problem)

  /// How many servers have every confirmed commit.
  [[nodiscard]] uint32_t copies() const {
    const auto in_step = std::ranges::count(servers, ServerState::in_step, &ServerView::state);
    return 1 + static_cast<uint32_t>(in_step);
  }
};

}  // namespace drover
