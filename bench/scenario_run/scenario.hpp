#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/harness/cluster_under_test.hpp"
#include "core/model/policy/configuration.hpp"

namespace drover::bench {

// What a scenario file says. docs/admin/load-testing.md describes its keys.

/// Jobs of one kind. Each draws its own value from every list.
struct JobKind {
  double weight = 1;
  std::vector<uint32_t> nodes = {1};
  std::vector<uint32_t> cores = {1};
  std::vector<Duration> time_limits = {std::chrono::minutes(10)};
  std::vector<Duration> run_times = {Duration(0)};
};

struct InjectedFault {
  enum class Victim : uint8_t { server, nodes };
  Victim victim = Victim::server;
  Duration at{};
  uint32_t nodes = 0;
  Duration lasts{};
};

/// A scratch cluster with simulated agents.
struct Simulation {
  uint32_t nodes = 500;
  uint32_t cores = 64;
  std::string config;
  Duration sync_delay{};
  std::vector<InjectedFault> faults;
};

struct Replay {
  std::string path;
  double speed = 1;
};

struct Scenario {
  std::string name;
  uint32_t jobs = 1000;
  uint32_t users = 1;
  uint32_t jobs_per_submission = 1;
  uint32_t most_in_flight = 256;
  // With none of these three, all jobs are sent at once.
  std::optional<double> jobs_per_second;
  std::optional<uint32_t> backlog;
  std::optional<Replay> replay;

  uint64_t seed = 1;
  std::vector<JobKind> mix = {{}};
  uint32_t listers = 0;
  bool probes_status = false;
  std::vector<Setting> as_written;
  std::optional<Simulation> simulation;  ///< Absent: jobs really run, in DROVER_DIR.

  [[nodiscard]] bool sends_all_at_once() const { return !jobs_per_second && !backlog && !replay; }
};

inline constexpr uint32_t kMostJobs = 100'000'000;
inline constexpr uint32_t kMostNodes = 20'000;

Result<Scenario> read_scenario(const os::Path& file);

/// Jobs that end at once, in 100 shapes: 1 to 10 cores by 10 time limits.
JobKind hundred_shapes();

}  // namespace drover::bench
