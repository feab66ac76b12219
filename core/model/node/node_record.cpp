#include "core/model/node/node_record.hpp"

#include <algorithm>
#include <array>

#include "core/base/limits.hpp"
#include "core/model/policy/policy.hpp"

namespace drover {

std::string_view to_string(NodeState state) {
  constexpr std::array<std::string_view, value_of(NodeState::kCount)> kNames = {
      "down", "suspect", "up", "drained", "occupied"};
  return kNames.at(value_of(state));
}

Duration heartbeat_interval(std::optional<Duration> lease) {
  constexpr Duration kLongest = std::chrono::seconds(15);
  constexpr int kPerLease = 8;
  return lease ? std::min(*lease / kPerLease, kLongest) : kLongest;
}

NodeRecord expected_node(const NodeConfig& config) {
  NodeRecord node{
      .name = config.name,
      .capacity = {config.cores.value_or(1), config.memory.value_or(Bytes{}), config.resources},
      .note = "it has not joined",
      .facts = {.properties = config.properties}};
  // The planner places a job only on a GPU of some type.
  node.capacity.add(config.pool.empty() ? kGpus : "gpus:gpu", config.gpus);
  return node;
}

NodeRecord NodeRecord::as_planned() const {
  NodeRecord rest = *this;
  for (const HostedAttempt& attempt : unknown_attempts) {
    rest.capacity -= attempt.resources;
  }
  if (!has_ever_joined() && !power.pool.empty() && capacity.memory == Bytes{}) {
    rest.capacity.memory = rest.facts.disk = {limits::kAmount};  // Only waking it would tell.
  }
  return rest;
}

NodeConfig NodeSections::merged_for(const NodeRecord& node) const {
  NodeRecord described = node;
  std::vector<std::string>& properties = described.facts.properties;
  properties.insert(properties.end(), own.properties.begin(), own.properties.end());
  NodeConfig merged{node.name};
  for (const NodeConfig& pattern : patterns) {
    if (described.is(pattern.name)) {
      merged.override_by(pattern);
    }
  }
  merged.override_by(own);
  return merged;
}

Duration PowerStatus::pause_after(uint32_t failures) {
  constexpr Duration kFirstPause = std::chrono::seconds(5);
  constexpr uint32_t kMostDoublings = 9;
  return failures == 0 ? Duration(0) : kFirstPause * (1U << std::min(failures - 1, kMostDoublings));
}

Time NodeRecord::awake_at(Time now) const {
  const Time asked =
      power.phase == PowerPhase::waking ? power.since : std::max(now, power.retry_at());
  return std::max(asked + power.wake_time, now + std::chrono::seconds(1));
}

std::string_view NodeRecord::condition(bool has_jobs) const {
  constexpr std::array<std::string_view, value_of(PowerPhase::kCount)> kPhases = {
      "", "stopping", "stopping", "asleep", "waking"};
  if (reboot.phase > RebootPhase::wanted) {
    return "rebooting";
  }
  if (is_powered_down()) {
    return kPhases.at(value_of(power.phase));
  }
  return state == NodeState::drained && has_jobs ? "draining" : to_string(state);
}

}  // namespace drover
