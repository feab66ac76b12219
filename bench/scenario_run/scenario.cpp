#include "bench/scenario_run/scenario.hpp"

#include <algorithm>

#include "config/server/config.hpp"
#include "config/toml_reader.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover::bench {
namespace {

using namespace std::chrono_literals;

Result<uint32_t> parse_count(std::string_view text) {
  const auto count = parse_integer<uint32_t>(text);
  if (!count || *count == 0 || *count > limits::kCores) {
    return fail(Fault::invalid, "expected a whole number from 1 to {}, or a list of them",
                limits::kCores);
  }
  return *count;
}

template <class Value, class Parse>
void read_choices(TomlReader& table, std::string_view key, std::vector<Value>& values,
                  const Parse& parse) {
  const auto words = table.words(key);
  if (!words) {
    return;
  }
  if (words->empty()) {
    table.reject(key, "expected a value, or a list with at least one");
    return;
  }
  values.clear();
  for (const std::string& word : *words) {
    const Result<Value> value = parse(word);
    values.push_back(value.value_or(Value{}));
    if (!value) {
      table.reject(key, value.error().message);
    }
  }
}

void read_count(TomlReader& table, std::string_view key, uint32_t& count, uint32_t most) {
  count = static_cast<uint32_t>(table.integer(key, 1, most).value_or(count));
}

JobKind read_kind(TomlReader& table, const std::optional<Simulation>& cluster) {
  JobKind kind{.weight = table.number("weight", 1e-9, 1e9).value_or(1)};
  read_choices(table, "nodes", kind.nodes, parse_count);
  read_choices(table, "cores", kind.cores, parse_count);
  read_choices(table, "time", kind.time_limits, parse_duration);
  read_choices(table, "run", kind.run_times, parse_duration);
  if (std::ranges::max(kind.run_times) >= std::ranges::min(kind.time_limits)) {
    table.reject("", "every run must be shorter than every time (10m by default); raise time");
  }
  if (cluster && std::ranges::max(kind.cores) > cluster->cores) {
    table.reject("cores", fmt::format("a node has {}; ask for fewer, or raise cores_per_node",
                                      cluster->cores));
  }
  if (cluster && std::ranges::max(kind.nodes) > cluster->nodes) {
    table.reject("nodes",
                 fmt::format("the cluster has {}; ask for fewer, or raise nodes", cluster->nodes));
  }
  return kind;
}

InjectedFault read_fault(TomlReader& table, uint32_t nodes) {
  const std::string victim = lowercase(table.text("kill").value_or(""));
  const auto at = table.duration("at", 0s);
  InjectedFault injected{.at = at.value_or(0s)};
  if (victim == "nodes") {
    injected.victim = InjectedFault::Victim::nodes;
    read_count(table, "nodes", injected.nodes = nodes, nodes);
    injected.lasts = table.duration("for", 0s).value_or(0s);
  }
  if (!at || !is_one_of(victim, "server nodes")) {
    table.reject("", R"(a fault needs kill = "server" or "nodes", and a time such as at = "5s")");
  }
  return injected;
}

/// A site may paste in its own drover.toml. That must not make the scratch server listen on the
/// network or write outside its folder.
Result<> check_config(const std::string& text) {
  DROVER_TRY(const ServerConfig config, parse_config(text, "its line", {}));
  const os::Path accounts = config.accounting_folder.value_or("");
  if (config.listen || config.policy.next_job != Policy{}.next_job || accounts.is_absolute() ||
      std::ranges::count(accounts, "..") > 0) {
    return fail(
        Fault::invalid,
        "a scratch cluster cannot have listen, next_job_number, or accounting outside its folder; "
        "remove that");
  }
  return {};
}

Simulation read_simulation(TomlReader& file) {
  Simulation simulation;
  read_count(file, "nodes", simulation.nodes, kMostNodes);
  read_count(file, "cores_per_node", simulation.cores, limits::kCores);
  simulation.config = file.text("config").value_or("");
  if (const Result<> checked = check_config(simulation.config); !checked) {
    file.reject("config", checked.error().message);
  }
  simulation.sync_delay = file.duration("sync_delay", 0s).value_or(0s);
  if (simulation.sync_delay > 1s) {
    file.reject("sync_delay", R"(expected at most a second, as in "0.005s")");
  }
  file.for_each_table("faults", [&](const std::string& /*name*/, TomlReader& table) {
    simulation.faults.push_back(read_fault(table, simulation.nodes));
  });
  return simulation;
}

/// Rejects keys that could have no effect in this scenario, so that none is silently ignored.
void refuse_keys(TomlReader& file, std::string_view keys, const std::string& why) {
  for (const Setting& setting : file.list()) {
    if (is_one_of(setting.key.front(), keys)) {
      file.reject(setting.key.front(), why);
    }
  }
}

void read_arrivals(TomlReader& file, const os::Path& folder, Scenario& scenario) {
  if (const auto log = file.text("log")) {
    refuse_keys(file, "rate backlog users batch seed mix", "the log decides that; remove it");
    scenario.replay = {folder / *log, file.number("speed", 1e-3, 1e9).value_or(1)};
    read_count(file, "jobs", scenario.jobs = kMostJobs, kMostJobs);
    return;
  }
  refuse_keys(file, "speed", "it is for a log; name one, or set rate");
  read_count(file, "jobs", scenario.jobs, kMostJobs);
  read_count(file, "users", scenario.users, 100'000);
  read_count(file, "batch", scenario.jobs_per_submission, 100'000);
  scenario.seed = static_cast<uint64_t>(file.integer("seed", 0, INT64_MAX).value_or(1));
  scenario.jobs_per_second = file.number("rate", 1e-3, 1e9);
  scenario.backlog = file.integer("backlog", scenario.jobs_per_submission, kMostJobs);
  if (scenario.jobs_per_second && scenario.backlog) {
    file.reject("backlog", "jobs come either at a rate or to fill a backlog; remove one");
  }
  std::vector<JobKind> mix;
  file.for_each_table("mix", [&](const std::string& /*name*/, TomlReader& table) {
    mix.push_back(read_kind(table, scenario.simulation));
  });
  scenario.mix = mix.empty() ? scenario.mix : mix;
}

}  // namespace

Result<Scenario> read_scenario(const os::Path& file) {
  DROVER_TRY(const std::string text, os::read_file(file, limits::kConfigFile));
  DROVER_TRY(TomlReader settings, TomlReader::parse(text, file));
  Scenario scenario{.name = file.stem()};
  if (const std::string agents = lowercase(settings.text("agents").value_or("simulated"));
      agents == "simulated") {
    scenario.simulation = read_simulation(settings);
    read_count(settings, "in_flight", scenario.most_in_flight, 1'000'000);
  } else if (agents == "real") {
    refuse_keys(
        settings, "users nodes cores_per_node config sync_delay faults in_flight",
        R"(it needs agents = "simulated": real jobs run as you, on a cluster left as it is)");
  } else {
    settings.reject("agents", R"(expected "simulated" or "real")");
  }
  read_arrivals(settings, file.parent_path(), scenario);
  scenario.listers = static_cast<uint32_t>(settings.integer("listers", 0, 100).value_or(0));
  scenario.probes_status = settings.flag("probe_status").value_or(false);
  DROVER_CHECK(settings.finish());
  scenario.as_written = settings.list();
  return scenario;
}

JobKind hundred_shapes() {
  JobKind kind{.cores = {}, .time_limits = {}};
  for (uint32_t step = 1; step <= 10; ++step) {
    kind.cores.push_back(step);
    kind.time_limits.emplace_back(step * 10min);
  }
  return kind;
}

}  // namespace drover::bench
