#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "cli/sim/report.hpp"
#include "cli/sim/results.hpp"
#include "client/reports/sources.hpp"
#include "client/text/terminal.hpp"
#include "config/server/config.hpp"
#include "config/server/credentials.hpp"
#include "core/base/choice.hpp"
#include "core/base/limits.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "planner/timeline/reservation_windows.hpp"

namespace drover::frontend {
namespace {

// drover-sim is `drover sim`. It is a program of its own, so that everyday commands do not load the
// planner.

constexpr int kUsageError = 2;
constexpr Duration kBetweenFrames{200};
constexpr size_t kUsersListed = 20;
constexpr double kPercent = 100;

struct SimArgs {
  std::vector<std::string> logs;
  bool uses_history = false;
  std::vector<std::string> policies;
  std::vector<std::string> overruns;
  std::optional<uint32_t> cores;
  uint32_t under_estimated_percent = 0;
  uint64_t seed = 1;
  std::vector<std::string> breakdowns;
  std::optional<std::string> starts_file;
  std::optional<std::string> report_file;
  bool prints_json = false;
};

/// Reads a configuration file. A policy's name instead means that policy with no fairshare or
/// limits.
Result<ServerConfig> configuration_of(const std::string& policy) {
  ServerConfig config;
  if (const auto discipline = parse_choice<Discipline>(policy, kDisciplineNames)) {
    config.policy.discipline = *discipline;
    config.policy.weights.fairshare = 0;
    return config;
  }
  if (!std::filesystem::exists(policy)) {
    return fail(Fault::invalid, "{} is neither a configuration file nor one of {}", quote(policy),
                fmt::join(kDisciplineNames, ", "));
  }
  return load_config(policy);
}

ReplayConfig replay_config_of(std::string name, const ServerConfig& config,
                              const Workload& workload) {
  ReplayConfig replay_config{std::move(name), config.policy, workload.associations};
  replay_config.policy.licences = replay_config.policy.licences.amounts.empty()
                                      ? workload.licences
                                      : replay_config.policy.licences;
  for (Credentials& who : replay_config.associations) {
    who.queue = config.policy.queue(who.queue) == nullptr ? config.default_queue : who.queue;
    // This fills in default credentials. The jobs did run, so an error that would refuse one is
    // ignored.
    std::ignore =
        resolve_credentials(who, {.user = who.user, .groups = {who.group}}, config.policy);
  }
  return replay_config;
}

std::vector<JobOutcome> replay_with_progress(const Workload& workload,
                                             const ReplayConfig& replay_config) {
  ProgressBar bar;
  const os::SteadyTime began = os::steady_now();
  os::SteadyTime next_frame = is_terminal(stderr) ? began + kBetweenFrames : os::SteadyTime::max();
  return replay(workload, replay_config, [&](size_t ended) {
    if (const os::SteadyTime now = os::steady_now(); now >= next_frame) {
      bar.draw(ended, workload.jobs.size(), now - began, printable(replay_config.name));
      next_frame = now + kBetweenFrames;
    }
  });
}

Result<> write_file(const std::string& path, std::string_view text) {
  DROVER_TRY(const os::Fd file, os::open(path, O_WRONLY | O_CREAT | O_TRUNC, DEFFILEMODE));
  return os::write_all(file.get(), path, text);
}

std::string starts_of(const Workload& workload, const std::vector<JobOutcome>& outcomes) {
  std::string lines;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    if (const auto& start = outcomes[i].start) {
      lines += fmt::format("{} {}\n", printable(workload.jobs[i].id),
                           whole_seconds(*start - workload.origin));
    }
  }
  return lines;
}

Result<> check_outputs(const SimArgs& args) {
  if (args.starts_file && (args.policies.size() > 1 || args.overruns.size() > 1)) {
    return fail(Fault::conflict, "--starts takes the schedule of one policy; name only one");
  }
  if (args.starts_file && args.starts_file == args.report_file) {
    return fail(Fault::conflict, "--starts and --report name the same file; choose two");
  }
  std::vector<std::string> inputs = args.logs;
  inputs.insert(inputs.end(), args.policies.begin(), args.policies.end());
  for (const auto& output : {args.starts_file, args.report_file}) {
    for (const std::string& input : output ? inputs : std::vector<std::string>{}) {
      std::error_code absent;
      if (std::filesystem::equivalent(*output, input, absent) ||
          (std::filesystem::exists(*output) &&
           std::filesystem::equivalent(std::filesystem::absolute(*output).parent_path(), input,
                                       absent))) {
        return fail(Fault::conflict, "that would overwrite {}; name another file", quote(*output));
      }
    }
  }
  return {};
}

void warn_of_idle_settings(const SimArgs& args, const std::vector<ServerConfig>& configurations,
                           const Workload& workload) {
  if (!args.overruns.empty() && args.under_estimated_percent == 0) {
    warn(
        "a log's jobs end by their limits, so --overrun needs --underestimate to make a "
        "difference");
  }
  for (const ServerConfig& config : configurations) {
    std::ranges::for_each(unknown_nodes(config.policy.reservations, workload.nodes), warn);
  }
}

void print_results(const SimArgs& args, const Workload& workload,
                   const std::vector<ReplayResult>& results) {
  print(describe(workload) + "\n");
  print_text_table(summary_of(results));
  for (const std::string& breakdown : args.breakdowns) {
    print("\n");
    print_text_table(breakdown == "user"
                         ? breakdown_of(results, &ReplayMetrics::by_user, kUsersListed)
                         : breakdown_of(results, &ReplayMetrics::by_size, SIZE_MAX));
  }
}

Result<int> simulate(const SimArgs& args) {
  DROVER_CHECK(check_outputs(args));
  std::vector<ServerConfig> configurations;
  for (const std::string& policy : args.policies) {
    DROVER_TRY(configurations.emplace_back(), configuration_of(policy));
  }
  std::vector<std::optional<Overrun>> overruns(args.overruns.empty() ? 1 : 0);
  for (const std::string& overrun : args.overruns) {
    DROVER_TRY(overruns.emplace_back(), parse_choice<Overrun>(overrun, kOverrunNames));
  }
  DROVER_TRY(Workload workload,
             args.uses_history ? read_history(args.cores) : read_logs(args.logs, args.cores));
  under_estimate(workload, args.under_estimated_percent / kPercent, args.seed);
  warn_of_idle_settings(args, configurations, workload);
  std::vector<ReplayResult> results;
  for (size_t i = 0; i < configurations.size(); ++i) {
    const std::string& policy = args.policies[i];
    for (const std::optional<Overrun> overrun : overruns) {
      ReplayConfig replay_config = replay_config_of(
          overrun ? fmt::format("{}+{}", policy, kOverrunNames.at(value_of(*overrun))) : policy,
          configurations[i], workload);
      replay_config.overrun = overrun;
      const std::vector<JobOutcome> outcomes = replay_with_progress(workload, replay_config);
      DROVER_CHECK(args.starts_file ? write_file(*args.starts_file, starts_of(workload, outcomes))
                                    : Result<>{});
      results.push_back({replay_config.name, policy, overrun, measure(workload, outcomes)});
    }
  }
  args.prints_json ? print(to_json(workload, results) + "\n")
                   : print_results(args, workload, results);
  if (args.report_file) {
    const std::string source = args.uses_history ? "the cluster's history"
                                                 : os::Path(args.logs.front()).filename().string() +
                                                       (args.logs.size() > 1 ? " and more" : "");
    DROVER_CHECK(write_file(*args.report_file, report_of(source, workload, results)));
  }
  return 0;
}

void add_options(CLI::App& app, SimArgs& args) {
  const auto add_list = [&](const char* name, std::vector<std::string>& values, const char* help,
                            const char* text) {
    return app.add_option(name, values, help)
        ->allow_extra_args(false)
        ->delimiter(',')
        ->option_text(text);
  };
  CLI::Option* logs =
      app.add_option("TRACE", args.logs,
                     "SWF or Torque accounting logs, plain or gzip, or a folder of them")
          ->type_name("");
  app.add_flag("--history", args.uses_history, "Replay the cluster's own ended jobs instead")
      ->excludes(logs);
  add_list(
      "--policy,--config", args.policies,
      "fcfs, easy (the default), conservative, adaptive, or a drover.toml; repeat it to compare",
      "NAME|FILE");
  app.add_option("--cores", args.cores, "Make the machine one pool of this size")
      ->check(CLI::Range(1U, limits::kCores))
      ->option_text("N");
  CLI::Option* under = app.add_option("--underestimate", args.under_estimated_percent,
                                      "Have this percentage of jobs ask for too little time")
                           ->transform([](const std::string& text) {
                             return text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0));
                           })
                           ->check(CLI::Range(0, 100))
                           ->option_text("PERCENT");
  app.add_option("--seed", args.seed, "Picks those jobs (default: 1)")
      ->needs(under)
      ->option_text("N");
  add_list("--overrun", args.overruns,
           "kill, requeue or extend, for all jobs; repeat it to compare", "ACTION");
  add_list("--by", args.breakdowns, "Add a table by user or by size", "user|size")
      ->transform(CLI::IsMember({"user", "size"}, CLI::ignore_case));
  app.add_option("--report", args.report_file, "Write a page of HTML with plots")
      ->option_text("FILE");
  app.add_option("--starts", args.starts_file, "Write a \"job start\" line for each job")
      ->option_text("FILE");
  app.add_flag("--json", args.prints_json, "Print JSON");
  app.footer(
      "Examples:\n  drover sim site.swf.gz --policy easy,adaptive --report site.html\n"
      "  drover sim /var/spool/torque/server_priv/accounting --policy drover.toml --by user\n"
      "  drover sim --history --underestimate 30 --overrun kill,extend");
}

int run_sim(int argc, char** argv) {
  SimArgs args;
  CLI::App app("Replays a workload through the server's planner.", "drover sim");
  add_options(app, args);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  if (args.logs.empty() && !args.uses_history) {
    report("name a log, or say --history; see 'drover sim --help'");
    return kUsageError;
  }
  if (args.policies.empty()) {
    args.policies = {"easy"};
  }
  return exit_code_or_report(simulate(args));
}

}  // namespace

}  // namespace drover::frontend

int main(int argc, char** argv) {
  return drover::frontend::run_program([&] { return drover::frontend::run_sim(argc, argv); });
}
