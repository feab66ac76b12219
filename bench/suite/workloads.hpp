#pragma once

#include <cstdint>
#include <vector>

#include "bench/harness/cleanup.hpp"
#include "bench/harness/cluster_under_test.hpp"

// The suite's measurements. docs/admin/benchmarks.md gives the method, which bench/peers/ follows
// too.
namespace drover::bench {

inline constexpr uint32_t kSlots = 64;
inline constexpr int kRepeats = 3;
inline constexpr uint32_t kCommands = 100;
inline constexpr std::string_view kTrivialScript = "#!/bin/sh\nexit 0\n";

enum class Packaging : uint8_t { array, separate };

/// Times a bare posix_spawn loop over the script that run_jobs() submits, with kSlots processes at
/// a time. No scheduler can be faster than this.
Result<Seconds> spawn_floor(const ScratchFolder& scratch, uint32_t jobs);
/// Really runs one-line scripts, and times them from before the submission until the last has
/// ended.
Result<Seconds> run_jobs(ClusterUnderTest& target, uint32_t jobs, Packaging packaging);
/// Times jobs from before `drover submit` starts until their first instruction.
Result<std::vector<Seconds>> start_latencies(ClusterUnderTest& target, uint32_t samples);
/// The CPU that the three daemons use, as a share of one core.
Result<double> idle_core_share(const ClusterUnderTest& target, Duration window);

struct Queued {
  std::vector<JobId> ids;
  Seconds took{};
};

/// Held jobs ask for the default resources, so that they suit any cluster. Eligible jobs come in
/// 100 combinations of cores and time limit.
enum class InitialState : uint8_t { eligible, held };

/// Submits separate jobs of one script.
Result<Queued> queue_jobs(ClusterUnderTest& target, uint32_t depth, std::string_view script,
                          InitialState initial_state);
/// The median time of `drover jobs`, which must show at least `rows` jobs.
Result<Seconds> list_jobs(const ClusterUnderTest& target, size_t rows);

struct DeepQueue {
  Seconds commands{};
  Seconds queue{};
  Bytes resident;
  Seconds list{};
  Seconds restart_answer{};
  Seconds restart{};
};

/// Fills every slot, times kCommands runs of `qsub`, queues eligible jobs behind them, lists them,
/// and kills the server.
Result<DeepQueue> deep_queue(ClusterUnderTest& target, uint32_t depth);

}  // namespace drover::bench
