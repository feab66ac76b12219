#include "bench/suite/suite.hpp"

#include <unistd.h>

#include "agent/slot/posix/cgroup.hpp"
#include "agent/slot/posix/process_table.hpp"
#include "bench/harness/cleanup.hpp"
#include "bench/harness/cluster_under_test.hpp"
#include "bench/harness/measurement.hpp"
#include "bench/suite/workloads.hpp"
#include "client/text/terminal.hpp"
#include "config/host_settings.hpp"
#include "config/toml_reader.hpp"

namespace drover::bench {
namespace {

template <class Measure>
Result<double> median_rate(uint32_t jobs, Measure measure) {
  std::vector<Seconds> times;
  for (int i = 0; i < kRepeats; ++i) {
    DROVER_TRY(times.emplace_back(), measure());
  }
  return jobs / percentile(times, 50).count();
}

Result<double> run_rate(ClusterUnderTest& target, uint32_t jobs, Packaging packaging) {
  return median_rate(jobs, [&] { return run_jobs(target, jobs, packaging); });
}

/// Measures throughput and start latency with real jobs, which works on any cluster.
Result<> measure_running(ClusterUnderTest& target, Report& report) {
  const uint32_t jobs = report.sizes.jobs;
  auto& figures = report.drover.figures;
  frontend::report("running jobs");
  DROVER_TRY(figures[Figure::run_rate], run_rate(target, jobs, Packaging::array));
  DROVER_TRY(figures[Figure::separate_run_rate], run_rate(target, jobs, Packaging::separate));
  frontend::report("timing starts");
  DROVER_TRY(const auto latencies, start_latencies(target, report.sizes.samples));
  report.drover.set_latencies(latencies);
  target.disown_jobs();
  return {};
}

struct ClusterSetup {
  std::string host;  ///< The text of host.toml.
  size_t slots = kSlots;
  Duration sync_delay{};
};

/// Gives `measure` a fresh personal cluster.
template <class Measure>
Result<> on_new_cluster(const ScratchFolder& parent, const ClusterSetup& setup, Measure measure) {
  DROVER_TRY(const ScratchFolder scratch, ScratchFolder::create(parent.path()));
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::create(scratch.path() / "cluster"));
  DROVER_CHECK(os::replace_file(folder.host_config(), setup.host));
  ClusterUnderTest target(folder.path(), scratch);
  target.delay_syncs(setup.sync_delay);
  DROVER_CHECK(target.start({"--slots", std::to_string(setup.slots)}));
  return measure(target);
}

Result<> measure_array(const ScratchFolder& scratch, const ClusterSetup& setup, Figure figure,
                       Report& report) {
  return on_new_cluster(scratch, setup, [&](ClusterUnderTest& target) -> Result<> {
    DROVER_TRY(report.drover.figures[figure],
               run_rate(target, report.sizes.jobs, Packaging::array));
    return {};
  });
}

/// With no slot to spare, each core is idle for as long as its next job takes to arrive.
Result<> measure_slot_per_core(const ScratchFolder& scratch, Report& report) {
  frontend::report("running jobs with one slot for each core");
  const size_t cores = allowed_cpus().size();
  DROVER_CHECK(measure_array(scratch, {.slots = cores}, Figure::core_run_rate, report));
  return measure_array(scratch, {.slots = cores, .sync_delay = std::chrono::milliseconds(5)},
                       Figure::slow_sync_run_rate, report);
}

/// Measures with each job in a cgroup, as on a shared cluster's nodes. It is skipped without root
/// and cgroup v2.
Result<> measure_in_cgroups(const ScratchFolder& scratch, Report& report) {
  const auto home = CgroupHome::prepare_v2(fmt::format("bench-{}", ::getpid()));
  if (!home) {
    return {};
  }
  frontend::report("running jobs in cgroups");
  Result<> measured =
      measure_array(scratch, {fmt::format("cgroup = {}\n", toml_text(home->path.native()))},
                    Figure::cgroup_run_rate, report);
  Cgroup::at(home->path)->clear();
  return measured;
}

Result<> measure_drover(const ScratchFolder& scratch, Report& report) {
  const Sizes& sizes = report.sizes;
  auto& figures = report.drover.figures;
  DROVER_CHECK(measure_in_cgroups(scratch, report));
  DROVER_TRY(const double floor,
             median_rate(sizes.jobs, [&] { return spawn_floor(scratch, sizes.jobs); }));
  report.floor = SchedulerFigures{"Spawn floor",
                                  {{Figure::run_rate, floor},
                                   {Figure::separate_run_rate, floor},
                                   {Figure::cgroup_run_rate, floor},
                                   {Figure::core_run_rate, floor},
                                   {Figure::slow_sync_run_rate, floor}}};
  DROVER_CHECK(on_new_cluster(scratch, {}, [&](ClusterUnderTest& target) -> Result<> {
    DROVER_CHECK(measure_running(target, report));
    frontend::report("idling");
    DROVER_TRY(figures[Figure::idle_share],
               idle_core_share(target, std::chrono::seconds(sizes.idle_seconds)));
    return {};
  }));
  DROVER_CHECK(measure_slot_per_core(scratch, report));
  frontend::report("queueing, listing and restarting");
  return on_new_cluster(scratch, {}, [&](ClusterUnderTest& target) {
    return deep_queue(target, sizes.depth).map([&](const DeepQueue& deep) {
      figures[Figure::command_rate] = kCommands / deep.commands.count();
      figures[Figure::queue_rate] = sizes.depth / deep.queue.count();
      figures[Figure::memory_per_job] = static_cast<double>(deep.resident.count) / sizes.depth;
      figures[Figure::list_time] = deep.list.count();
      figures[Figure::restart_answer_time] = deep.restart_answer.count();
      figures[Figure::restart_time] = deep.restart.count();
    });
  });
}

Result<SchedulerFigures> measure_peer(const ScratchFolder& scratch, const Sizes& sizes,
                                      const os::Path& script, const std::string& peer) {
  DROVER_TRY(
      const std::string json,
      run_program(scratch.path() / "stdout",
                  {std::filesystem::absolute(script), peer, scratch.path(), "--jobs",
                   std::to_string(sizes.jobs), "--depth", std::to_string(sizes.depth), "--samples",
                   std::to_string(sizes.samples), "--commands", std::to_string(kCommands)},
                  {"PATH=/usr/sbin:/usr/bin:/sbin:/bin",
                   "PEER_PREFIX=" + os::variable("PEER_PREFIX").value_or("")}));
  return read_peer(json, sizes);
}

}  // namespace

Result<Report> measure_own_cluster(const ScratchFolder& scratch, const Sizes& sizes) {
  Report report{.sizes = sizes, .jobs_were_held = true};
  report.sizes.rounds = 1;
  ClusterUnderTest target(ClusterFolder::default_path(), scratch);
  DROVER_CHECK(measure_running(target, report));
  frontend::report("queueing held jobs");
  DROVER_TRY(const Queued queued,
             queue_jobs(target, sizes.depth, kTrivialScript, InitialState::held));
  report.drover.figures[Figure::queue_rate] = sizes.depth / queued.took.count();
  DROVER_TRY(const Seconds listing, list_jobs(target, sizes.depth));
  report.drover.figures[Figure::list_time] = listing.count();
  DROVER_CHECK(target.clear());
  return report;
}

Result<Report> measure_suite(const ScratchFolder& scratch, const Sizes& sizes,
                             const os::Path& peer_script, const std::vector<std::string>& peers) {
  std::vector<Report> rounds;
  while (rounds.size() < sizes.rounds) {
    Report& round = rounds.emplace_back(sizes);
    frontend::report(fmt::format("round {} of {}", rounds.size(), sizes.rounds));
    DROVER_CHECK(measure_drover(scratch, round));
    for (const std::string& peer : peers) {
      DROVER_TRY(round.peers.emplace_back(), measure_peer(scratch, sizes, peer_script, peer));
    }
  }
  return median_of(rounds);
}

}  // namespace drover::bench
