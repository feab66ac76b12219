#include "config/server/nodes_config.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "config/node_rules_config.hpp"
#include "core/base/host_ranges.hpp"
#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "core/model/node/node_record.hpp"
#include "os/process.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

NodeConfig read_node_section(TomlReader& table) {
  for (const std::string_view key :
       words_of("prologue epilogue health_check reboot allow_root tmpdir checkpoint restart")) {
    if (table.words(key)) {
      table.reject(key, "it would give the server root on the nodes; set it in their host.toml");
    }
  }
  NodeConfig config{
      .cores = table.integer("cores", 1, limits::kCores),
      .gpus = static_cast<uint32_t>(table.integer("gpus", 0, limits::kGpusPerNode).value_or(0)),
      .properties =
          table.names("properties", limits::kNodeTraits, validate_property).value_or(Words{}),
      .memory = table.size("memory"),
      .rules = read_node_rules(table)};
  config.resources = table.named_amounts("resources");
  return config;
}

/// Gathers the sections. A pattern is weaker than a range, and a range than a single name. Of two
/// of one kind, the later is the stronger.
class NodeSectionList {
 public:
  Result<> add(std::string_view nodes, const NodeConfig& config) {
    const std::vector<std::string_view> terms = split_outside_brackets(nodes);
    for (const std::string_view term : terms) {
      DROVER_CHECK(add_term(term, config, terms.size() == 1));
    }
    return terms.empty() ? fail(Fault::invalid, "it names no node") : Result<>{};
  }

  void move_into(Policy& policy) && {
    for (const NodeConfig& single : singles_) {
      by_name_.at(single.name).override_by(single);
    }
    policy.node_patterns = std::move(patterns_);
    for (NodeConfig& config : by_name_ | std::views::values) {
      policy.nodes.push_back(std::move(config));
    }
  }

 private:
  Result<> add_term(std::string_view term, NodeConfig config, bool is_alone) {
    const Result<Words> names = expand_hosts(term);
    if (term.find_first_of("*?=<>!&|") != std::string_view::npos) {
      config.name = term;
      patterns_.push_back(std::move(config));
      return patterns_.size() > limits::kNodePatterns
                 ? fail(Fault::over_limit, "at most {} sections may have patterns",
                        limits::kNodePatterns)
                 : validate_constraint(term);
    }
    DROVER_CHECK(names);
    named_ += names->size();
    if (named_ > 2 * limits::kHosts) {
      return fail(Fault::over_limit, "the sections name more than {} nodes", 2 * limits::kHosts);
    }
    for (const std::string& name : *names) {
      DROVER_CHECK(validate_plain_name(name));
      config.name = name;
      by_name_.try_emplace(name, NodeConfig{name}).first->second.override_by(config);
      if (is_alone && name == term) {
        singles_.push_back(config);
      }
    }
    return {};
  }

  std::vector<NodeConfig> patterns_;
  std::map<std::string, NodeConfig> by_name_;
  std::vector<NodeConfig> singles_;
  size_t named_ = 0;
};

Words read_command(TomlReader& table, std::string_view key, bool is_required) {
  Words words = table.words(key).value_or(Words{});
  if (words.empty() ? is_required : !words.front().starts_with('/')) {
    table.reject(words.empty() ? "" : key,
                 fmt::format("{} needs the full path of a program, or a list of that and its "
                             "arguments",
                             key));
  }
  return words;
}

/// The programs of a pool of pilots are Drover's own.
void read_pilots(TomlReader& table, const std::string& scheduler, PoolConfig& pool) {
  const std::optional<Duration> time = table.duration("time", 10s);
  const std::string commands = table.text("commands").value_or("");
  if (!is_one_of(scheduler, "slurm pbs") || !time || !commands.starts_with('/')) {
    table.reject(
        "scheduler",
        R"(expected "slurm" or "pbs", with time and commands; 'drover pool add' writes those)");
    return;
  }
  const auto command = [&](const char* verb) {
    return Words{os::sibling_program("drover-pilot"), verb, scheduler, commands};
  };
  pool.start = command("start");
  pool.start.push_back(std::to_string(whole_seconds(*time)));
  std::ranges::move(table.texts("arguments").value_or(Words{}), std::back_inserter(pool.start));
  pool.start.emplace_back("--");
  pool.stop = command("stop");
  pool.check = command("check");
  pool.is_disposable = true;
  pool.lifetime = *time - (2 * pilot_margin(*time));
  pool.idle_time = 2min;
  pool.wake_time = 30s;
  pool.give_up_after = std::chrono::days(7);  // The check tells of a pilot that will never come.
}

PoolConfig read_pool(const std::string& name, TomlReader& table) {
  table.check("", validate_plain_name(name));
  PoolConfig pool{name};
  if (const std::optional<std::string> scheduler = table.text("scheduler")) {
    read_pilots(table, *scheduler, pool);
  } else {
    pool.start = read_command(table, "start", true);
    pool.stop = read_command(table, "stop", true);
    pool.check = read_command(table, "check", false);
    pool.is_disposable = table.flag("disposable").value_or(false);
  }
  for (const auto& [key, time] : {std::pair("idle_time", &pool.idle_time),
                                  {"wake_time", &pool.wake_time},
                                  {"give_up_after", &pool.give_up_after},
                                  {"check_interval", &pool.check_interval}}) {
    *time = table.duration(key, 1s).value_or(*time);
  }
  pool.keep = static_cast<uint32_t>(table.integer("keep", 0, limits::kHosts).value_or(0));
  return pool;
}

}  // namespace

Duration pilot_margin(Duration time_limit) { return std::min<Duration>(time_limit / 10, 1min); }

void read_nodes_and_pools(TomlReader& file, Policy& policy) {
  NodeSectionList sections;
  file.for_each_table("pools", [&](const std::string& name, TomlReader& table) {
    policy.pools.push_back(read_pool(name, table));
    const std::string nodes = join(table.words("nodes").value_or(Words{}), ",");
    NodeConfig config = read_node_section(table);
    config.pool = name;
    table.check(nodes.empty() ? "" : "nodes", sections.add(nodes, config));
    if (policy.pools.size() > limits::kPools) {
      table.reject("", fmt::format("there may be at most {} pools", limits::kPools));
    }
  });
  file.for_each_table("nodes", [&](const std::string& nodes, TomlReader& table) {
    table.check("", sections.add(nodes, read_node_section(table)));
  });
  std::move(sections).move_into(policy);
}

}  // namespace drover
