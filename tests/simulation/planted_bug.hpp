#pragma once

#include <cstdint>

namespace drover::test {

/// A fault that can be put into the simulated server on purpose, to show that the oracle finds it.
enum class PlantedBug : uint8_t {
  none,
  unsynced_commit,      ///< The disk ignores syncs.
  early_requeue,        ///< Nodes' timers run so fast that the server's lease ends first.
  forgotten_allocation  ///< After a recovery, the planner does not know of the running jobs.
};

}  // namespace drover::test
