#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <sys/stat.h>

#include "bench/commands/commands.hpp"
#include "bench/commands/filled_cluster.hpp"
#include "bench/harness/cleanup.hpp"
#include "bench/scale/planner_cost.hpp"
#include "bench/scale/scale.hpp"
#include "bench/scenario_run/results_report.hpp"
#include "bench/scenario_run/runner.hpp"
#include "bench/simulated/simulated_agents.hpp"
#include "bench/suite/suite.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"

namespace drover::bench {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(1);
    app_.footer(
        "Examples:\n"
        "  drover-bench run scenario.toml --html report.html\n"
        "  drover-bench load --jobs 500 --depth 10000\n"
        "  drover-bench scale --rounds 1 --only drain,slow-disk\n"
        "  drover-bench commands --size 1000000 --against 10000 --fixed\n"
        "  drover-bench suite --peer slurm --json");
    add_run();
    add_load();
    add_suite();
    add_scale();
    add_commands();
    add_planner();
    add_agents();
  }

  int run(int argc, char** argv) {
    CLI11_PARSE(app_, argc, argv);
    return frontend::exit_code_or_report(action_().map([] { return 0; }));
  }

 private:
  using Action = std::function<Result<>()>;

  CLI::App& add(const std::string& name, const std::string& what, Action action) {
    CLI::App& command = *app_.add_subcommand(name, what);
    command.callback([this, action = std::move(action)] { action_ = action; });
    command.add_flag("--json", as_json_, "Print JSON");
    return command;
  }

  /// Adds a command that creates scratch folders or jobs, and so must clean up if it is
  /// interrupted.
  CLI::App& add_with_scratch(const std::string& name, const std::string& what,
                             const Action& action) {
    CLI::App& command = add(name, what, [action] {
      catch_interruptions();
      return action();
    });
    command.add_option("--scratch", parent_, "Where to make scratch folders")
        ->capture_default_str();
    return command;
  }

  static CLI::Option* add_size(CLI::App& command, const char* name, uint32_t& size, size_t most,
                               const char* help) {
    return command.add_option(name, size, help)
        ->check(CLI::Range(size_t{1}, most))
        ->capture_default_str();
  }

  void add_sizes(CLI::App& command) {
    add_size(command, "--jobs", sizes_.jobs, limits::kJobsPerSubmission,
             "Jobs that really run, each time");
    add_size(command, "--depth", sizes_.depth, limits::kJobsPerSubmission, "Jobs to queue");
    add_size(command, "--samples", sizes_.samples, 10'000, "Starts to time");
  }

  template <class Measure>
  [[nodiscard]] Result<> measure_and_print(const Measure& measure) const {
    DROVER_TRY(const Report report, ScratchFolder::create(parent_).and_then(measure));
    as_json_ ? frontend::print(to_json(report)) : print_tables(report);
    return {};
  }

  [[nodiscard]] Result<> run_scenario() const {
    DROVER_TRY(const Scenario scenario, read_scenario(scenario_file_));
    DROVER_CHECK(html_file_.empty() ? Result<>{} : check_report_path());
    DROVER_TRY(const ScenarioResults results, measure_scenario(scenario, parent_));
    as_json_ ? frontend::print(to_json(scenario, results)) : print_results(scenario, results);
    if (!html_file_.empty()) {
      DROVER_TRY(const os::Fd page,
                 os::open(html_file_, O_WRONLY | O_CREAT | O_TRUNC, DEFFILEMODE));
      DROVER_CHECK(os::write_all(page.get(), html_file_, to_html(scenario, results)));
    }
    return results.failure ? tl::unexpected(*results.failure) : Result<>{};
  }

  /// Checks before the run that the report can be written, so that a mistyped path does not waste
  /// it.
  [[nodiscard]] Result<> check_report_path() const {
    if (std::error_code missing; std::filesystem::equivalent(html_file_, scenario_file_, missing)) {
      return fail(Fault::conflict,
                  "the report would overwrite the scenario; give --html another name");
    }
    const bool was_there = std::filesystem::exists(html_file_);
    DROVER_CHECK(os::open(html_file_, O_WRONLY | O_CREAT));
    if (!was_there) {
      std::filesystem::remove(html_file_);
    }
    return {};
  }

  void add_run() {
    CLI::App& command =
        add_with_scratch("run", "Run a scenario file, with simulated agents or on your own cluster",
                         [this] { return run_scenario(); });
    command.add_option("SCENARIO", scenario_file_, "A TOML file")->required()->type_name("");
    command.add_option("--html", html_file_, "Write a report with plots")->option_text("FILE");
  }

  void add_load() {
    add_sizes(add_with_scratch(
        "load", "Load your own cluster (DROVER_DIR), and cancel only these jobs afterwards",
        [this] {
          return measure_and_print([this](const ScratchFolder& scratch) {
            return measure_own_cluster(scratch, sizes_);
          });
        }));
  }

  void add_suite() {
    CLI::App& command = add_with_scratch(
        "suite", "Measure real jobs on scratch clusters, beside the spawn floor and any peers",
        [this] {
          return measure_and_print([this](const ScratchFolder& scratch) {
            return measure_suite(scratch, sizes_, peer_script_, peers_);
          });
        });
    add_sizes(command);
    add_size(command, "--rounds", sizes_.rounds, 99, "Times to measure everything");
    add_size(command, "--idle", sizes_.idle_seconds, 3600,
             "Seconds over which to measure idle CPU");
    command.add_option("--peer", peers_, "Measure this peer too; all but xargs need root")
        ->check(CLI::IsMember({"slurm", "htcondor", "gridengine", "taskvine", "xargs"}));
    command.add_option("--peer-script", peer_script_, "The script that measures peers")
        ->capture_default_str();
  }

  void add_scale() {
    CLI::App& command = add_with_scratch(
        "scale", "Measure with simulated agents how Drover holds up at ten times the size",
        [this] { return measure_scale(parent_, scale_, as_json_); });
    add_size(command, "--depth", scale_.depth, kMostJobs / 10, "Jobs in the smaller queue");
    add_size(command, "--agents", scale_.agents, kMostNodes / 10, "Agents in the smaller cluster");
    add_size(command, "--rounds", scale_.rounds, 99, "Times to measure everything");
    add_size(command, "--deaths", scale_.deaths, 1000, "Leaders to end, in the part failover");
    add_size(command, "--overload", scale_.overload_seconds, 1000, "Seconds of the part overload");
    command.add_option("--only", scale_.parts, "Measure just these")
        ->delimiter(',')
        ->check(CLI::IsMember(scale_parts()));
  }

  void add_commands() {
    CLI::App& command = add_with_scratch(
        "commands", "Time every command and REST call at two sizes, and list the worst ratio first",
        [this] { return measure_commands(parent_, commands_, as_json_); });
    add_size(command, "--size", commands_.size, kMostJobs / 10,
             "Jobs queued, and jobs ended, in the larger cluster");
    add_size(command, "--against", commands_.against, kMostJobs / 10,
             "The same for the smaller cluster")
        ->default_str("a tenth");
    add_size(command, "--samples", commands_.samples, FilledCluster::kMostSamples,
             "Times to run each call");
    command.add_option("--only", commands_.only, "Time just the calls that contain these texts")
        ->delimiter(',');
    command.add_flag("--fixed", commands_.skips_growing,
                     "Leave out the listings that grow with the queue");
  }

  void add_planner() {
    CLI::App& command =
        add("planner", "Time the planner alone, as the queue and the cluster grow", [this] {
          measure_planner(planner_, as_json_);
          return Result<>{};
        });
    add_size(command, "--depth", planner_.depth, limits::kArrayMembers,
             "Jobs in the deep queue, which has 100 times those of the shallow one");
    add_size(command, "--many-nodes", planner_.many_nodes, limits::kCores,
             "Nodes in the large cluster")
        ->check(CLI::Range(16U, limits::kCores));
    add_size(command, "--events", planner_.events, limits::kArrayMembers, "Events in each round");
  }

  /// Adds the hidden command that AgentProcesses runs.
  void add_agents() {
    CLI::App& command = *app_.add_subcommand("agents")->group("");
    command.callback([this] { action_ = [this] { return simulate_agents(agents_); }; });
    command.add_option("FOLDER", agents_.folder)->required();
    command.add_option("FIRST", agents_.first)->required();
    command.add_option("COUNT", agents_.count)->required()->check(CLI::Range(1U, kMostNodes));
    command.add_option("CORES", agents_.cores)->required();
  }

  CLI::App app_{"Measures Drover under load, through its real programs.", "drover-bench"};
  Action action_;
  bool as_json_ = false;
  std::string parent_ = std::filesystem::temp_directory_path();
  std::string scenario_file_;
  std::string html_file_;
  Sizes sizes_;
  std::string peer_script_ = "bench/peers/measure";
  std::vector<std::string> peers_;
  ScaleSizes scale_;
  CommandSizes commands_;
  PlannerSizes planner_;
  AgentGroup agents_;
};

}  // namespace

}  // namespace drover::bench

int main(int argc, char** argv) {
  return drover::frontend::run_program(
      [&] { return drover::bench::CommandLine().run(argc, argv); });
}
