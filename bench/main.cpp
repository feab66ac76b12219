#include <CLI/CLI.hpp>

#include "bench/drain.hpp"
#include "bench/planner_cost.hpp"
#include "bench/report.hpp"
#include "bench/workloads.hpp"
#include "cli/terminal.hpp"
#include "core/limits.hpp"
#include "os/process.hpp"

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

/// What can be measured on any cluster, by running real jobs on it.
Result<> measure_running(Target& target, Report& report) {
  const uint32_t jobs = report.sizes.jobs;
  auto& figures = report.drover.figures;
  cli::report("running jobs");
  DROVER_TRY(figures[Figure::run_rate],
             median_rate(jobs, [&] { return run_jobs(target, jobs, Packaging::array); }));
  DROVER_TRY(figures[Figure::separate_run_rate],
             median_rate(jobs, [&] { return run_jobs(target, jobs, Packaging::separate); }));
  cli::report("timing starts");
  DROVER_TRY(const auto latencies, start_latencies(target, report.sizes.samples));
  report.drover.set_latencies(latencies);
  target.disown_jobs();
  return {};
}

Result<> load(const Scratch& scratch, Report& report) {
  const uint32_t depth = report.sizes.depth;
  Target target(ClusterFolder::default_path(), scratch);
  DROVER_CHECK(measure_running(target, report));
  cli::report("queueing held jobs");
  report.jobs_were_held = true;
  DROVER_TRY(const Queued queued, queue_jobs(target, depth, kTrivialScript, Admission::held));
  report.drover.figures[Figure::queue_rate] = depth / queued.took.count();
  DROVER_TRY(const Seconds listing, list_jobs(target, depth));
  report.drover.figures[Figure::list_time] = listing.count();
  return target.clear();
}

/// Gives `measure` a fresh personal cluster.
template <class Measure>
Result<> on_new_cluster(const Scratch& scratch, const std::string& name, Measure measure) {
  Target target(scratch.path() / name, scratch);
  DROVER_CHECK(target.start(kSlots));
  return measure(target);
}

Result<> suite(const Scratch& scratch, Report& report) {
  const Sizes& sizes = report.sizes;
  auto& figures = report.drover.figures;
  DROVER_TRY(const double floor,
             median_rate(sizes.jobs, [&] { return spawn_floor(scratch, sizes.jobs); }));
  report.floor =
      Contender{"Spawn floor", {{Figure::run_rate, floor}, {Figure::separate_run_rate, floor}}};

  DROVER_CHECK(on_new_cluster(scratch, "run", [&](Target& target) -> Result<> {
    DROVER_CHECK(measure_running(target, report));
    cli::report("idling");
    DROVER_TRY(figures[Figure::idle_share],
               idle_core_share(target, std::chrono::seconds(sizes.idle_seconds)));
    return {};
  }));
  cli::report("queueing, listing and restarting");
  DROVER_CHECK(on_new_cluster(scratch, "deep", [&](Target& target) {
    return deep_queue(target, sizes.depth).map([&](const DeepQueue& deep) {
      figures[Figure::queue_rate] = sizes.depth / deep.queue.count();
      figures[Figure::memory_per_job] = static_cast<double>(deep.resident.count) / sizes.depth;
      figures[Figure::list_time] = deep.list.count();
      figures[Figure::restart_answer_time] = deep.restart_answer.count();
      figures[Figure::restart_time] = deep.restart.count();
    });
  }));
  cli::report("draining across simulated agents");
  return on_new_cluster(scratch, "drain", [&](Target& target) {
    return drain(target, sizes.depth, sizes.agents).map([&](Seconds took) {
      figures[Figure::drain_rate] = sizes.depth / took.count();
    });
  });
}

Result<> measure_peers(const Scratch& scratch, const os::Path& script,
                       const std::vector<std::string>& peers, Report& report) {
  const Sizes& sizes = report.sizes;
  for (const std::string& peer : peers) {
    DROVER_TRY(const std::string json,
               run_program(scratch.path() / "stdout",
                           {std::filesystem::absolute(script), peer, scratch.path(), "--jobs",
                            std::to_string(sizes.jobs), "--depth", std::to_string(sizes.depth),
                            "--samples", std::to_string(sizes.samples)},
                           {"PATH=/usr/sbin:/usr/bin:/sbin:/bin",
                            "PEER_PREFIX=" + os::variable("PEER_PREFIX").value_or("")}));
    DROVER_TRY(report.peers.emplace_back(), read_peer(json, sizes));
  }
  return {};
}

int run(int argc, char** argv) {
  CLI::App app("Measures Drover under load, through its real programs.", "drover-bench");
  app.require_subcommand(1);
  app.footer(
      "Examples:\n  drover-bench load --jobs 500 --depth 10000\n  drover-bench suite --peer slurm "
      "--json");
  CLI::App& own = *app.add_subcommand(
      "load", "Load your own cluster (DROVER_DIR), and cancel only these jobs afterwards");
  CLI::App& full = *app.add_subcommand(
      "suite", "Measure everything on scratch clusters, beside the spawn floor and any peers");

  Report report;
  Sizes& sizes = report.sizes;
  std::string parent = std::filesystem::temp_directory_path();
  std::string peer_script = "bench/peers/measure";
  std::vector<std::string> peers;
  bool as_json = false;
  const auto add_size = [](CLI::App& command, const char* name, uint32_t& size, size_t most,
                           const char* help) {
    return command.add_option(name, size, help)
        ->check(CLI::Range(size_t{1}, most))
        ->capture_default_str();
  };
  for (CLI::App* command : {&own, &full}) {
    add_size(*command, "--jobs", sizes.jobs, limits::kJobsPerSubmission,
             "Jobs that really run, in each round");
    add_size(*command, "--depth", sizes.depth, limits::kJobsPerSubmission, "Jobs to queue");
    add_size(*command, "--samples", sizes.samples, 10'000, "Starts to time");
    command->add_option("--scratch", parent, "Where to make the scratch folder")
        ->capture_default_str();
    command->add_flag("--json", as_json, "Print JSON");
  }
  add_size(full, "--agents", sizes.agents, 5000, "Simulated agents for the drain");
  add_size(full, "--idle", sizes.idle_seconds, 3600, "Seconds over which to measure idle CPU");
  full.add_option("--peer", peers, "Measure this peer too; needs root")
      ->check(CLI::IsMember({"slurm", "htcondor", "gridengine"}));
  full.add_option("--peer-script", peer_script, "The script that measures peers")
      ->capture_default_str();
  CLI::App& planning =
      *app.add_subcommand("planner", "Time the planner alone, as the queue and the cluster grow");
  PlannerSizes planner_sizes;
  add_size(planning, "--depth", planner_sizes.depth, limits::kArrayMembers,
           "Jobs in the deep queue, which has 100 times those of the shallow one");
  add_size(planning, "--many-nodes", planner_sizes.many_nodes, limits::kCores,
           "Nodes in the large cluster")
      ->check(CLI::Range(16U, limits::kCores));
  add_size(planning, "--events", planner_sizes.events, limits::kArrayMembers,
           "Events in each round");
  planning.add_flag("--json", as_json, "Print JSON");
  CLI11_PARSE(app, argc, argv);
  if (planning.parsed()) {
    measure_planner(planner_sizes, as_json);
    return 0;
  }

  catch_interruptions();
  const Result<> measured = Scratch::create(parent).and_then([&](const Scratch& scratch) {
    return own.parsed() ? load(scratch, report) : suite(scratch, report).and_then([&] {
      return measure_peers(scratch, peer_script, peers, report);
    });
  });
  if (!measured) {
    cli::report(measured.error().message);
    return 1;
  }
  as_json ? cli::print(to_json(report)) : print_tables(report);
  return 0;
}

}  // namespace
}  // namespace drover::bench

int main(int argc, char** argv) {
  return drover::cli::run_program([&] { return drover::bench::run(argc, argv); });
}
