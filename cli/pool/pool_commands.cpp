#include "cli/pool/pool_commands.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "client/connection/posix/daemons.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_object.hpp"
#include "client/json/json_output.hpp"
#include "client/options/job_drafting.hpp"
#include "client/submission/script.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "config/server/config.hpp"
#include "config/server/nodes_config.hpp"
#include "config/toml_reader.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "dialects/registry.hpp"
#include "os/process.hpp"
#include "transport/crypto.hpp"

namespace drover::frontend {
namespace {

/// Finds the folder of the other scheduler's commands. Drover's own imitations may be on the PATH
/// too.
Result<std::string> find_commands(const PoolArgs& args) {
  const std::string name = args.scheduler == "slurm" ? "sbatch" : "qsub";
  const std::string folders = args.commands ? std::filesystem::absolute(*args.commands).native()
                                            : os::variable("PATH").value_or("");
  for (const std::string_view folder : split(folders, ':')) {
    std::error_code absent;
    if (const auto program = os::find_program(name, folder);
        program && folder.starts_with('/') &&
        !std::filesystem::canonical(*program, absent).filename().native().starts_with("drover-")) {
      return std::string(folder);
    }
  }
  return fail(Fault::invalid, "there is no {} but Drover's own; name its folder with --commands",
              name);
}

/// Reads the arguments as the other scheduler would, to learn a pilot's size and time.
Result<JobSpec> pilot_request(const PoolArgs& args, const std::vector<std::string>& arguments) {
  std::vector<std::string> words(arguments.size());
  std::ranges::transform(arguments, words.begin(), shell_word);
  DROVER_TRY(const Script script,
             make_script("pilot", fmt::format("#!/bin/sh\n#{} {}\n",
                                              args.scheduler == "slurm" ? "SBATCH" : "PBS",
                                              join(words, " "))));
  Warnings ignored;
  DROVER_TRY(const Submitter submitter, Submitter::here());
  DROVER_TRY(const JobScript job, JobScript::from(script, pick_dialect, ignored));
  DROVER_TRY(const Draft draft, job.draft({}, {}, submitter, ignored));
  if (!draft.spec.time_limit) {
    return fail(Fault::invalid, "a pilot needs a time limit; add one after --, such as {}",
                args.scheduler == "slurm" ? "--time 4:00:00" : "-l walltime=4:00:00");
  }
  const auto is_on_several = [](const Chunk& chunk) {
    return chunk.count > 1 && !chunk.may_share_node;
  };
  if (draft.spec.array || std::ranges::any_of(draft.spec.resources.chunks, is_on_several)) {
    return fail(Fault::invalid, "a pilot is one job on one node; use --max for more of them");
  }
  return draft.spec;
}

/// Slurm has no units for time, so one such as "4h" is written out for it.
std::vector<std::string> with_slurm_time(std::vector<std::string> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const bool follows_option = i > 0 && is_one_of(arguments[i - 1], "--time -t");
    const std::string_view start = arguments[i].starts_with("--time=") ? "--time=" : "";
    const std::string value = arguments[i].substr(start.size());
    if (const Result<Duration> time = parse_duration(value);
        (follows_option || !start.empty()) && time &&
        std::isalpha(static_cast<unsigned char>(value.back())) != 0) {
      arguments[i] = std::string(start) + format_clock(*time);
    }
  }
  return arguments;
}

std::string section_of(const std::string& name, const PoolArgs& args, const std::string& commands,
                       const JobSpec& pilot, const std::vector<std::string>& arguments) {
  const Resources size = pilot.resources.totals();
  std::string text = fmt::format(
      "\n[pools.{}]\nscheduler = {}\ncommands = {}\narguments = {}\ntime = {}\nnodes = "
      "\"{}-[1-{}]\"\n",
      toml_text(name), toml_text(args.scheduler), toml_text(commands), toml_list(arguments),
      whole_seconds(pilot.time_limit.value()), name, args.most);
  // A pilot that has a whole node finds its size there.
  text += pilot.resources.is_exclusive ? "" : fmt::format("cores = {}\n", std::max(size.cores, 1U));
  text += size.memory == Bytes{} ? "" : fmt::format("memory = \"{}\"\n", format_size(size.memory));
  text += pilot.resources.total(kGpus) > 0
              ? fmt::format("gpus = {}\n", *pilot.resources.total(kGpus))
              : "";
  return text +
         (args.idle_time ? fmt::format("idle_time = {}\n", whole_seconds(*args.idle_time)) : "");
}

Result<std::pair<ClusterFolder, ServerConfig>> own_server_config() {
  DROVER_TRY(ClusterFolder folder, ClusterFolder::create(ClusterFolder::default_path()));
  DROVER_TRY(const HostSettings host, load_host_settings(folder));
  if (host.is_shared() && ::access(folder.server_config().c_str(), W_OK) != 0) {
    return fail(Fault::forbidden,
                "pools are in the server's drover.toml; run this as its account, or set DROVER_DIR "
                "for a cluster of your own");
  }
  DROVER_TRY(ServerConfig config, load_config(folder.server_config()));
  return std::pair(std::move(folder), std::move(config));
}

Result<> install_config(const ClusterFolder& folder, const std::string& text, bool restarts) {
  DROVER_CHECK(parse_config(text, folder.server_config()));
  DROVER_CHECK(os::replace_file(folder.server_config(), text));
  DROVER_CHECK(restarts ? stop(folder, Daemon::server) : false);
  DROVER_CHECK(bring_up(folder.path(), {}));
  return ask<Reloaded>(Reload{}).map([](const Reloaded& /*done*/) {});
}

}  // namespace

Result<Exit> add_pool(const PoolArgs& args, const std::vector<std::string>& given, Format format) {
  constexpr uint64_t kFirstPort = 20'000;
  constexpr uint64_t kPorts = 12'000;
  const std::string name = args.name.value_or(args.scheduler);
  const std::vector<std::string> arguments =
      args.scheduler == "slurm" ? with_slurm_time(given) : given;
  DROVER_CHECK(validate_plain_name(name));
  DROVER_TRY(const std::string commands, find_commands(args));
  DROVER_TRY(const JobSpec pilot, pilot_request(args, arguments));
  DROVER_TRY(const auto own, own_server_config());
  const auto& [folder, config] = own;
  if (std::ranges::count(config.policy.pools, name, &PoolConfig::name) > 0) {
    return fail(Fault::conflict,
                "there is a pool {0} already; use --name, or run 'drover pool remove {0}'", name);
  }
  if (config.listen && args.address) {
    return fail(Fault::conflict,
                "pilots reach a shared cluster at its own address; leave out --address");
  }
  std::string text = config.text;
  const bool needs_address = !config.listen && (!config.pilot_address || args.address);
  if (needs_address) {
    // Each user of a login host needs ports of their own.
    const uint64_t port =
        config.pilot_address ? config.pilot_address->port : kFirstPort + (random_bits() % kPorts);
    text = with_setting(text, "port", std::to_string(port));
    text = with_setting(text, "pilot_address", toml_text(args.address.value_or(os::host_name())));
  }
  DROVER_CHECK(install_config(folder, text + section_of(name, args, commands, pilot, arguments),
                              needs_address));
  const Duration time = pilot.time_limit.value();
  print(format == Format::json ? json::texts({{"name", name}}) + "\n"
                               : fmt::format("Pool {} starts up to {} when jobs wait. They take "
                                             "jobs whose time limit is at most {}.\n",
                                             name, counted(args.most, "pilot"),
                                             format_duration(time - (2 * pilot_margin(time)))));
  return Exit::success;
}

Result<Exit> remove_pool(const std::string& name, Format format) {
  DROVER_TRY(const auto own, own_server_config());
  const auto& [folder, config] = own;
  const auto pool = std::ranges::find(config.policy.pools, name, &PoolConfig::name);
  const size_t start = config.text.find(fmt::format("\n[pools.{}]\n", toml_text(name)));
  if (pool == config.policy.pools.end() || !pool->lifetime || start == std::string::npos) {
    return fail(
        Fault::unknown_name,
        "'drover pool add' has made no pool {}; any other is removed by editing drover.toml",
        quote(name));
  }
  const size_t end = config.text.find("\n[", start + 1);
  DROVER_CHECK(install_config(
      folder, std::string(config.text).erase(start, end == std::string::npos ? end : end - start),
      false));
  std::vector<std::string> command = pool->stop;
  std::vector<std::string> nodes;
  for (const NodeConfig& node : config.policy.nodes) {
    if (node.pool == name) {
      nodes.push_back(node.name);
    }
  }
  command.insert(command.end(), nodes.begin(), nodes.end());
  DROVER_TRY(const pid_t child, os::spawn({command, {-1, -1, STDERR_FILENO}}));
  if (os::reap(child, true) != 0) {
    return fail(
        Fault::system,
        "the pool is removed, but its pilots may be left; cancel them in the other scheduler");
  }
  // Their jobs died with them. A node that has none left is gone already, and so is refused.
  DROVER_TRY(Client client, connect());
  for (const std::string& node : nodes) {
    std::ignore = client.call<Done>(ManageNode{NodeAction::abandon, node});
  }
  print(format == Format::json
            ? json::texts({{"name", name}}) + "\n"
            : fmt::format("Pool {} is removed, and its pilots have ended.\n", name));
  return Exit::success;
}

Result<Exit> list_pools(Format format) {
  struct Tally {
    std::map<std::string_view, uint32_t> by_condition;
    uint32_t nodes = 0;
    const PowerStatus* last_failure = nullptr;
  };
  DROVER_TRY(const ClusterView cluster, ask<ClusterView>(DescribeCluster{}));
  std::map<std::string, Tally> pools;
  for (const NodeView& node : cluster.nodes) {
    const PowerStatus& power = node.record.power;
    Tally& tally = pools[power.pool];
    ++tally.nodes;
    ++tally.by_condition[node.record.condition(false)];
    if (power.failures > 0 && node.record.state != NodeState::up &&
        (tally.last_failure == nullptr || tally.last_failure->since < power.since)) {
      tally.last_failure = &power;
    }
  }
  pools.erase("");
  json::List list;
  Table table({{"POOL"},
               {"NODES", kRightAligned},
               {"UP", kRightAligned},
               {"WAKING", kRightAligned},
               {"ASLEEP", kRightAligned},
               {"LAST FAILURE"}});
  for (auto& [name, tally] : pools) {
    const std::string failure = tally.last_failure == nullptr ? "" : tally.last_failure->failure;
    auto& count = tally.by_condition;
    format == Format::json ? list.add(json::Object()
                                          .add("name", name)
                                          .add("nodes", tally.nodes)
                                          .add("up", count["up"])
                                          .add("waking", count["waking"])
                                          .add("asleep", count["asleep"])
                                          .add("failure", json::unless_empty(failure))
                                          .text())
                           : table.add({{name},
                                        {std::to_string(tally.nodes)},
                                        {std::to_string(count["up"])},
                                        {std::to_string(count["waking"])},
                                        {std::to_string(count["asleep"])},
                                        {failure}});
  }
  format == Format::json ? list.close() : table.print();
  return Exit::success;
}

}  // namespace drover::frontend
