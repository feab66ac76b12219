#pragma once

#include "tests/planner/fixture.hpp"
#include "tests/support/random.hpp"

namespace drover::test {

// Small clusters, policies and jobs for property tests. Times are whole minutes from kOrigin.

inline constexpr Time kOrigin{std::chrono::days(20'000)};
inline constexpr size_t kMostNodes = 6;

Resources random_node(Random& random);
/// The policy has no fairshare or preemption, and is never adaptive.
Policy random_policy(Random& random);
Demand random_job(Random& random, uint64_t number, Time now);

}  // namespace drover::test
