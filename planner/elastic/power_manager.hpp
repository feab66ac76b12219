#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/protocol/messages/messages.hpp"

namespace drover {

struct PlannerState;

/// Decides which nodes are woken, stopped and rebooted. Each node owns its phase and stores it, so
/// this class holds nothing that a restart of the server could lose.
class PowerManager {
 public:
  struct Orders {
    std::vector<std::pair<std::string, PowerCommand>> commands;
    Time next = kNever;  ///< When to call again, if nothing happens first.
  };

  /// Call it for each node that is new or has changed.
  void on_node(const NodeRecord& node);
  /// Call it after a pass. It does nothing if it has looked a moment ago.
  Orders decide(PlannerState& state, Time now);

 private:
  using Verb = PowerCommand::Verb;
  /// What is known of a pool as a whole.
  struct PoolState {
    const PoolConfig* config = nullptr;
    uint32_t awake = 0;
    uint32_t waking = 0;
    uint32_t failures = 0;  ///< Those since a node last came.
    Time last_success;
    Time last_failure;
  };
  struct Memory {
    Time last_wanted;
    Time last_checked;
  };

  void give_turns_to_reboot(PlannerState& state, Orders& orders);
  void manage_pools(PlannerState& state, Orders& orders);
  [[nodiscard]] std::map<std::string, PoolState> survey(const PlannerState& state) const;
  [[nodiscard]] std::vector<size_t> usable_nodes(
      const PlannerState& state, const std::map<std::string, PoolState>& pools) const;
  std::optional<Verb> next_step(const NodeRecord& node, bool is_wanted, PoolState& pool);
  std::optional<Verb> step_while_on(const NodeRecord& node, PoolState& pool);
  std::optional<Verb> check_if_due(const NodeRecord& node, const PoolConfig& pool);
  [[nodiscard]] bool may_wake(const NodeRecord& node, const PoolState& pool) const;

  Time now_;
  Time next_look_;
  std::set<std::string> to_reboot_;
  std::set<std::string> rebooting_;
  std::map<std::string, Memory> memory_;
  /// The nodes that were sent a command, and whose new records have not come yet.
  std::map<std::string, Verb> commanded_;
};

}  // namespace drover
