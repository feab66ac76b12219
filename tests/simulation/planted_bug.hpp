#pragma once

#include <cstdint>

namespace drover::test {

/// A fault that can be put into the simulated server on purpose, to show that the oracle finds it.
enum class PlantedBug : uint8_t {
  none,
  unsynced_commit,       ///< The disk ignores syncs.
  early_requeue,         ///< Nodes' timers run so fast that the server's lease ends first.
  forgotten_allocation,  ///< After a recovery, the planner does not know of the running jobs.
  // These are for the simulation of several servers.
  answer_before_standby_sync,  ///< A standby says that it has a commit before it has synced it.
  deposed_renewal,             ///< A leader renews a lease without asking whether it still leads.
  stale_promotion              ///< A standby takes itself for in step, whatever the record says.
};

}  // namespace drover::test
