#include "planner/elastic/power_manager.hpp"

#include <algorithm>
#include <ranges>

#include "core/base/assert.hpp"
#include "planner/elastic/wanted_nodes.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

constexpr Duration kShortestPause = 200ms;
constexpr Duration kUsualPause = 1s;
/// A node that was on, and has been down for less than this, is probably just reconnecting.
constexpr Duration kTimeToReconnect = 5s;
/// After this long, a disposable node that has gone silent is stopped.
constexpr Duration kLongestAbsence = 10min;

bool is_reconnecting(const NodeRecord& node, Time now) {
  return node.state == NodeState::down && !node.is_powered_down() && !node.drained_for &&
         !node.power.pool.empty() && now < node.since.value_or(Time{}) + kTimeToReconnect;
}

}  // namespace

void PowerManager::on_node(const NodeRecord& node) {
  commanded_.erase(node.name);
  to_reboot_.erase(node.name);
  rebooting_.erase(node.name);
  if (node.reboot.phase != RebootPhase::none && !node.is_removed) {
    (node.reboot.phase == RebootPhase::wanted ? to_reboot_ : rebooting_).insert(node.name);
  }
}

PowerManager::Orders PowerManager::decide(PlannerState& state, Time now) {
  if (to_reboot_.empty() && state.policy.pools.empty()) {
    return {};
  }
  // A clock that was set back must not stop the decisions.
  if (now < next_look_ && now >= now_) {
    return {.next = next_look_};
  }
  now_ = now;
  next_look_ = now + kShortestPause;
  Orders orders;
  give_turns_to_reboot(state, orders);
  manage_pools(state, orders);
  for (const auto& [node, command] : orders.commands) {
    if (command.verb != Verb::check) {
      commanded_[node] = command.verb;
    }
  }
  orders.next = std::max(next_look_, now + kUsualPause);
  return orders;
}

void PowerManager::give_turns_to_reboot(PlannerState& state, Orders& orders) {
  size_t under_way =
      rebooting_.size() + std::ranges::count(commanded_ | std::views::values, Verb::reboot);
  for (const std::string& name : to_reboot_) {
    const size_t index = state.cluster.node_named(name);
    if (const NodeRecord& node = state.cluster.nodes()[index];
        under_way < node.reboot.at_once && node.state == NodeState::drained &&
        state.runs.on_node(index).empty() && !commanded_.contains(name)) {
      orders.commands.emplace_back(name, PowerCommand{Verb::reboot});
      ++under_way;
    }
  }
}

std::map<std::string, PowerManager::PoolState> PowerManager::survey(
    const PlannerState& state) const {
  std::map<std::string, PoolState> pools;
  for (const PoolConfig& config : state.policy.pools) {
    pools[config.name].config = &config;
  }
  auto members = state.cluster.nodes() | std::views::filter([&](const NodeRecord& node) {
                   return pools.contains(node.power.pool) && !node.is_removed;
                 });
  for (const NodeRecord& node : members) {
    PoolState& pool = pools.at(node.power.pool);
    const auto command = commanded_.find(node.name);
    const bool is_waking = node.power.phase == PowerPhase::waking ||
                           (command != commanded_.end() && command->second == Verb::wake);
    const bool is_up =
        (node.state == NodeState::up || is_reconnecting(node, now_)) && command == commanded_.end();
    pool.waking += is_waking ? 1 : 0;
    pool.awake += is_waking || is_up ? 1 : 0;
    if (node.state == NodeState::up || (node.power.phase == PowerPhase::asleep &&
                                        node.power.failures == 0 && node.has_ever_joined())) {
      pool.last_success = std::max(pool.last_success, node.power.since);
    }
  }
  for (const NodeRecord& node : members) {
    if (PoolState& pool = pools.at(node.power.pool); node.power.failures > 0 &&
                                                     node.state != NodeState::up &&
                                                     node.power.since > pool.last_success) {
      // Nodes that were started together fail together, which counts as once.
      pool.failures = std::max(pool.failures, node.power.failures);
      pool.last_failure = std::max(pool.last_failure, node.power.since);
    }
  }
  return pools;
}

bool PowerManager::may_wake(const NodeRecord& node, const PoolState& pool) const {
  // Disposable nodes are all alike, so one's failure holds for the rest. One at a time then tries.
  const bool is_pool_failing = pool.config->is_disposable && pool.failures > 0;
  return node.power.phase == PowerPhase::asleep && node.can_be_woken() &&
         now_ >= node.power.retry_at() &&
         (!is_pool_failing ||
          (pool.waking == 0 && node.power.failures == pool.failures &&
           now_ >= pool.last_failure + PowerStatus::pause_after(pool.failures)));
}

std::vector<size_t> PowerManager::usable_nodes(
    const PlannerState& state, const std::map<std::string, PoolState>& pools) const {
  std::vector<std::pair<int, size_t>> ordered;
  for (size_t index = 0; const NodeRecord& node : state.cluster.nodes()) {
    const auto pool = pools.find(node.power.pool);
    if (node.state == NodeState::up || is_reconnecting(node, now_)) {
      ordered.emplace_back(pool == pools.end() ? 0 : 1, index);
    } else if (node.can_be_woken() && pool != pools.end() &&
               (node.power.phase == PowerPhase::waking || commanded_.contains(node.name))) {
      ordered.emplace_back(2, index);
    } else if (pool != pools.end() && may_wake(node, pool->second)) {
      ordered.emplace_back(node.power.failures == 0 ? 3 : 4, index);
    }
    ++index;
  }
  std::ranges::sort(ordered);
  const auto indexes = ordered | std::views::values;
  return {indexes.begin(), indexes.end()};
}

void PowerManager::manage_pools(PlannerState& state, Orders& orders) {
  if (state.policy.pools.empty()) {
    return;
  }
  std::map<std::string, PoolState> pools = survey(state);
  const WantedNodes wanted = find_wanted_nodes(state, usable_nodes(state, pools));
  // This keeps the search to a small part of the planner's time, however long the queue is.
  constexpr size_t kStepsPerMillisecond = 50;
  next_look_ = std::max(next_look_, now_ + Duration(wanted.steps / kStepsPerMillisecond));
  for (size_t index = 0; index < state.cluster.nodes().size(); ++index) {
    const NodeRecord& node = state.cluster.nodes()[index];
    const auto pool = pools.find(node.power.pool);
    if (pool == pools.end() || node.is_removed || commanded_.contains(node.name)) {
      continue;
    }
    const bool is_busy = !state.runs.on_node(index).empty();
    const bool is_wanted =
        node.power.phase == PowerPhase::retiring ? is_busy : is_busy || wanted.is_wanted[index];
    if (const std::optional<Verb> verb = next_step(node, is_wanted, pool->second)) {
      orders.commands.emplace_back(node.name, PowerCommand{*verb});
    }
  }
}

std::optional<PowerManager::Verb> PowerManager::next_step(const NodeRecord& node, bool is_wanted,
                                                          PoolState& pool) {
  const PoolConfig& config = *pool.config;
  Time& last_wanted = memory_.try_emplace(node.name, Memory{now_}).first->second.last_wanted;
  last_wanted = is_wanted ? now_ : std::max(last_wanted, node.power.since);
  const Duration in_phase = now_ - node.power.since;
  switch (node.power.phase) {
    case PowerPhase::on:
      return step_while_on(node, pool);
    case PowerPhase::retiring:
      // The planner has seen this phase, so no job can be on its way to the node any more.
      return is_wanted ? Verb::keep : Verb::stop;
    case PowerPhase::stopping:
      return in_phase > std::max(kUsualPause, PowerStatus::pause_after(node.power.failures))
                 ? check_if_due(node, config)
                 : std::nullopt;
    case PowerPhase::asleep:
      if ((!is_wanted && pool.awake >= config.keep) || !may_wake(node, pool)) {
        return std::nullopt;
      }
      ++pool.awake;
      ++pool.waking;
      return Verb::wake;
    case PowerPhase::waking:
      if (in_phase > config.give_up_after) {
        return Verb::give_up;
      }
      if (config.is_disposable && now_ - last_wanted > config.idle_time &&
          pool.awake > config.keep) {
        --pool.awake;
        return Verb::stop;
      }
      return config.check.empty() ? std::nullopt : check_if_due(node, config);
    case PowerPhase::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

std::optional<PowerManager::Verb> PowerManager::step_while_on(const NodeRecord& node,
                                                              PoolState& pool) {
  const PoolConfig& config = *pool.config;
  // A machine that is down or drained may be under repair, so it is left alone.
  if (config.is_disposable && node.state == NodeState::down && !is_reconnecting(node, now_)) {
    if (now_ - node.since.value_or(now_) > std::min(config.give_up_after, kLongestAbsence) ||
        now_ > node.facts.leaves_at.value_or(kNever)) {
      return Verb::give_up;
    }
    return config.check.empty() ? std::nullopt : check_if_due(node, config);
  }
  const Duration idle = now_ - memory_.at(node.name).last_wanted;
  // Jobs may wait for a new pilot because this one has too little time left.
  const bool is_spent = node.facts.leaves_at && config.lifetime &&
                        *node.facts.leaves_at - now_ < *config.lifetime / 2 &&
                        idle > 2 * kUsualPause;
  const bool may_stop =
      config.is_disposable ? node.state != NodeState::down : node.state == NodeState::up;
  if (!may_stop || (idle <= config.idle_time && !is_spent) || now_ < node.power.retry_at() ||
      (node.state == NodeState::up && pool.awake <= config.keep)) {
    return std::nullopt;
  }
  pool.awake -= node.state == NodeState::up ? 1 : 0;
  return Verb::retire;
}

std::optional<PowerManager::Verb> PowerManager::check_if_due(const NodeRecord& node,
                                                             const PoolConfig& pool) {
  // All of a pool's checks fall due together, so that one run of the program serves them.
  const Time due = now_ - (now_.time_since_epoch() % pool.check_interval);
  return std::exchange(memory_.at(node.name).last_checked, due) < due ? std::optional(Verb::check)
                                                                      : std::nullopt;
}

}  // namespace drover
