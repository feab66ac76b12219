#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

namespace drover::bench {

enum class Figure : uint8_t {
  run_rate,
  separate_run_rate,
  cgroup_run_rate,
  core_run_rate,
  slow_sync_run_rate,
  latency_p50,
  latency_p90,
  latency_p99,
  command_rate,
  queue_rate,
  memory_per_job,
  list_time,
  restart_answer_time,
  restart_time,
  idle_share,
};

/// The figures of one scheduler, or of the spawn floor: the rate of a bare loop that starts
/// processes.
struct SchedulerFigures {
  std::string name;
  std::map<Figure, double> figures;
  /// A peer that is not durable keeps its jobs only in memory, and is measured only running them.
  bool is_durable = true;

  void set_latencies(const std::vector<Seconds>& samples);
};

struct Sizes {
  uint32_t jobs = 2000;
  uint32_t depth = 100'000;
  uint32_t samples = 20;
  uint32_t rounds = 3;
  uint32_t idle_seconds = 30;
};

struct Report {
  Sizes sizes;
  SchedulerFigures drover{"Drover"};
  std::optional<SchedulerFigures> floor;
  std::vector<SchedulerFigures> peers;
  bool jobs_were_held = false;
};

/// The median of each figure. All the rounds must have measured the same schedulers.
Report median_of(const std::vector<Report>& rounds);

/// Reads what bench/peers/measure printed.
Result<SchedulerFigures> read_peer(const std::string& json, const Sizes& sizes);

void print_tables(const Report& report);
std::string to_json(const Report& report);

}  // namespace drover::bench
