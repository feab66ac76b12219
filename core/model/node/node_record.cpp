#include "core/model/node/node_record.hpp"

#include <algorithm>
#include <array>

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
  NodeRecord node{.name = config.name,
                  .capacity = {config.cores.value_or(1)},
                  .note = "it has not joined",
                  .facts = {.properties = config.properties}};
  node.capacity.add(kGpus, config.gpus);
  return node;
}

NodeRecord NodeRecord::without_unknown_attempts() const {
  NodeRecord rest = *this;
  for (const HostedAttempt& attempt : unknown_attempts) {
    rest.capacity -= attempt.resources;
  }
  return rest;
}

}  // namespace drover
