#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/simulated/simulation.hpp"
#include "core/base/error.hpp"
#include "core/base/units.hpp"
#include "core/model/policy/configuration.hpp"
#include "os/files.hpp"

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
  /// If absent, jobs really run on the cluster in DROVER_DIR.
  std::optional<Simulation> simulation;

  [[nodiscard]] bool sends_all_at_once() const { return !jobs_per_second && !backlog && !replay; }
};

inline constexpr uint32_t kMostJobs = 100'000'000;
inline constexpr uint32_t kMostNodes = 20'000;

Result<Scenario> read_scenario(const os::Path& file);

/// Jobs that end at once, in 100 shapes: 1 to 10 cores by 10 time limits.
JobKind hundred_shapes();

}  // namespace drover::bench
