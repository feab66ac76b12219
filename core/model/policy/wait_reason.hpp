#pragma once

#include <cstdint>

#include "core/base/fields.hpp"
#include "core/model/policy/policy.hpp"

namespace drover {

/// What keeps a queued job from starting.
enum class WaitCause : uint8_t {
  /// It asks the planner for nothing: it is starting, is not queued, or is an array that runs as
  /// many members as it may.
  none,
  priority,   ///< Another job of its queue goes first.
  resources,  ///< It is next in its queue, or has a promise, and there is no room yet.
  licences,
  limit,         ///< A hard limit on what may run at one time.
  queued_limit,  ///< A soft limit on the number of queued jobs.
  queue_stopped,
  nodes_unavailable,  ///< Too few of the nodes that suit it are up.
  reservation,        ///< The reservation that it asked for is not open to it now.
  reserved_nodes,     ///< Reservations for others keep it off the nodes that suit it.
  budget,             ///< Its account cannot cover its greatest cost.
  nodes_asleep,       ///< Nodes have to be woken for it.
  kCount
};

struct WaitReason {
  WaitCause cause = WaitCause::none;
  // The remaining fields say which limit is in the way, if one is.
  Credential credential = Credential::user;
  bool is_per_user = false;  ///< It is a queue's limit on each of its users.
  LimitedResource resource = LimitedResource::jobs;
  DROVER_FIELDS(cause, credential, is_per_user, resource)
};

}  // namespace drover
