#pragma once

#include "bench/harness.hpp"

namespace drover::bench {

/// Queues `depth` jobs and drains them across simulated agents, which speak the real protocol but
/// start no process. Fails unless every job was launched once and ended once. The time runs from
/// before the first agent connects. The target must be a scratch cluster: its real agent is
/// stopped.
Result<Seconds> drain(Target& target, uint32_t depth, uint32_t agents);

}  // namespace drover::bench
