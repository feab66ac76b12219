#include "dialects/slurm/resources.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "dialects/slurm/features.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

using Value = const std::string&;

/// Reads a list such as "2" or "a100:1,v100:2". It leaves out counts of zero.
Result<std::vector<Amount>> parse_gpu_list(std::string_view list) {
  std::vector<Amount> all;
  for (const std::string_view item : items_of(list)) {
    DROVER_TRY(all.emplace_back(), parse_gpus(item));
  }
  std::erase_if(all, [](const Amount& gpus) { return gpus.value == 0; });
  return all;
}

/// Reads a list of items such as "gpu", "gpu:2", "gpu:a100:2", "gres/gpu=2" or "scratch:10G".
Result<std::vector<Amount>> parse_generic(std::string_view list) {
  std::vector<Amount> all;
  const std::string plain = replace_all(lowercase(list), "=", ":");
  for (std::string_view item : items_of(plain == "none" ? "" : std::string_view(plain))) {
    item.remove_prefix(item.starts_with("gres/") || item.starts_with("gres:") ? 5 : 0);
    const auto [name, rest] = cut(item, ':');
    if (name == "gpu") {
      DROVER_TRY(all.emplace_back(), parse_gpus(rest.value_or("1")));
      continue;
    }
    // Only GPUs have types in Drover, so "disk:ssd:2" asks for the resource disk-ssd.
    const size_t colon = item.rfind(':');
    const Result<Bytes> count = parse_size(rest ? item.substr(colon + 1) : "");
    const std::string resource = replace_all(count ? item.substr(0, colon) : item, ":", "-");
    DROVER_CHECK(validate_plain_name(resource));
    all.push_back({resource, count.value_or(Bytes{1}).count});
  }
  std::erase_if(all, [](const Amount& amount) { return amount.value == 0; });
  return all;
}

Result<> set_per_node(TaskShape& shape, const Result<std::vector<Amount>>& parsed) {
  DROVER_TRY(const std::vector<Amount> amounts, parsed);
  if (gpus_among(amounts) > 0) {
    std::erase_if(shape.per_node, counts_gpus);
  }
  std::ranges::for_each(amounts, [&](const Amount& amount) { shape.set_per_node(amount); });
  return {};
}

Result<> set_per_task(TaskShape& shape, Value list) {
  DROVER_TRY(const std::vector<Amount> amounts, parse_generic(list));
  for (const Amount& amount : amounts) {
    if (amount.resource == "cpu") {
      DROVER_TRY(shape.cores_per_task, parse_count(std::to_string(amount.value)));
    } else {
      shape.per_task.push_back(amount);
    }
  }
  return {};
}

/// Slurm counts memory in whole megabytes, and rounds up.
Result<Bytes> parse_memory(Value text) {
  DROVER_TRY(const Bytes size, parse_megabytes(text));
  const uint64_t unit = mebibytes(1).count;
  return Bytes{(size.count + unit - 1) / unit * unit};
}

/// Sets the memory for each core or GPU or, with no field, for each node.
template <std::optional<Bytes> TaskShape::* kField>
Result<> set_memory(TaskShape& shape, Value text) {
  DROVER_TRY(const Bytes size, parse_memory(text));
  shape.memory_per_core.reset();
  shape.memory_per_gpu.reset();
  std::erase_if(shape.per_node, [](const Amount& one) { return one.resource == kMemory; });
  shape.request.memory_rule = size.count == 0 ? MemoryRule::whole_node : MemoryRule::limit;
  if (size.count == 0) {
    return {};
  }
  if constexpr (kField == nullptr) {
    shape.set_per_node({std::string(kMemory), size.count});
  } else {
    shape.*kField = size;
  }
  return {};
}

Result<> set_disk(TaskShape& shape, Value text) {
  DROVER_TRY(const Bytes size, parse_memory(text));
  if (size.count > 0) {
    shape.properties.push_back(disk_constraint(size));
  }
  return {};
}

Result<> set_licences(TaskShape& shape, Value list) {
  if (list.find('|') != std::string::npos) {
    return fail(Fault::unsupported, "a choice between licences is not supported; name one of them");
  }
  shape.request.licences.clear();
  const std::string plain =
      replace_all(replace_all(replace_all(list, "*", ":"), "=", ":"), ";", ",");
  for (const std::string_view item : items_of(plain)) {
    const auto [name, count] = cut(item, ':');
    DROVER_TRY(const uint32_t number, parse_count(count.value_or("1"), 0));
    shape.request.licences.push_back({lowercase(cut(name, '@').first), number});
  }
  return {};
}

Result<> exclude(TaskShape& shape, Value list) {
  DROVER_TRY(const std::vector<std::string> hosts, expand_hosts(list));
  std::ranges::transform(hosts, std::back_inserter(shape.properties),
                         [](Value host) { return "!host=" + host; });
  return {};
}

template <std::optional<uint32_t> TaskShape::* kField>
Result<> set_count(TaskShape& shape, Value text) {
  DROVER_TRY(shape.*kField, parse_count(text));
  return {};
}

Result<uint32_t> parse_nodes(std::string_view text, uint32_t least) {
  const auto units = parse_integer<uint8_t>(cut(lowercase(text), 'k').first);
  return parse_count(
      units && lowercase(text).ends_with('k') ? std::to_string(*units * 1024) : std::string(text),
      least);
}

/// Reads --nodes, which is a count, a range such as "2-4", or a choice such as "2,4" or "2-8:2". Of
/// a choice, the job gets the first.
Result<> set_nodes(TaskShape& shape, Value text) {
  const size_t end = text.find_first_of(",:");
  const auto [least, most] = cut(std::string_view(text).substr(0, end), '-');
  DROVER_TRY(shape.nodes, parse_nodes(least, 1));
  DROVER_TRY(shape.most_nodes,
             parse_nodes(end == std::string::npos && most != "" ? most.value_or(least) : least,
                         *shape.nodes));
  return {};
}

Result<> set_hosts(TaskShape& shape, Value list) {
  DROVER_TRY(shape.hosts, expand_hosts(list));
  std::set<std::string> seen;
  std::erase_if(shape.hosts, [&](Value host) { return !seen.insert(host).second; });
  // Slurm sorts the list, and the script runs on the first node.
  std::ranges::sort(shape.hosts, {}, [](Value host) {
    const size_t stem = host.find_last_not_of("0123456789") + 1;
    return std::tuple(std::string_view(host).substr(0, stem), host.size(), std::string_view(host));
  });
  return {};
}

Result<> set_exclusive(TaskShape& shape, Value sharers) {
  DROVER_CHECK(check_choice(sharers.empty() ? "exclusive" : lowercase(sharers),
                            "exclusive user mcs topo oversubscribe"));
  shape.request.is_exclusive = shape.request.is_exclusive || lowercase(sharers) != "oversubscribe";
  return {};
}

struct Handler {
  std::string_view name;
  Result<> (*apply)(TaskShape&, Value);
};

constexpr auto kHandlers = std::to_array<Handler>({
    {"nodes", set_nodes},
    {"ntasks", set_count<&TaskShape::tasks>},
    {"ntasks-per-node", set_count<&TaskShape::tasks_per_node>},
    {"tasks-per-node", set_count<&TaskShape::tasks_per_node>},
    {"cpus-per-task", set_count<&TaskShape::cores_per_task>},
    {"cpus-per-gpu", set_count<&TaskShape::cores_per_gpu>},
    {"mincpus", set_count<&TaskShape::least_cores_per_node>},
    {"mem", set_memory<nullptr>},
    {"mem-per-cpu", set_memory<&TaskShape::memory_per_core>},
    {"mem-per-gpu", set_memory<&TaskShape::memory_per_gpu>},
    {"tmp", set_disk},
    {"gres", [](TaskShape& shape, Value list) { return set_per_node(shape, parse_generic(list)); }},
    {"gpus-per-node",
     [](TaskShape& shape, Value list) { return set_per_node(shape, parse_gpu_list(list)); }},
    {"gpus-per-task",
     [](TaskShape& shape, Value list) {
       return parse_gpu_list(list).map([&](const auto& gpus) { shape.per_task = gpus; });
     }},
    {"gpus",
     [](TaskShape& shape, Value list) {
       return parse_gpu_list(list).map([&](const auto& gpus) { shape.request.job_wide = gpus; });
     }},
    {"tres-per-task", set_per_task},
    {"constraint", [](TaskShape& shape, Value list) { return add_features(shape, list); }},
    {"licenses", set_licences},
    {"exclude", exclude},
    {"nodelist", set_hosts},
    {"exclusive", set_exclusive},
    {"overcommit",
     [](TaskShape& shape, Value /*none*/) {
       shape.is_overcommitted = true;
       return Result<>{};
     }},
});

Result<> set_product(std::optional<uint32_t>& count, uint64_t product) {
  DROVER_TRY(count, parse_count(std::to_string(product)));
  return {};
}

/// The least sockets of a node, cores of a socket and threads of a core that the options ask for.
using Topology = std::array<std::optional<uint32_t>, 3>;

Result<Topology> topology_of(const ParsedArguments& given) {
  constexpr std::array kNames = {"sockets-per-node", "cores-per-socket", "threads-per-core"};
  const std::string together = given.value("extra-node-info").value_or("");
  std::vector<std::string_view> levels = split(together, ':');
  levels.resize(kNames.size());
  Topology topology;
  for (size_t level = 0; level < kNames.size(); ++level) {
    const std::string text = given.value(kNames.at(level)).value_or(std::string(levels[level]));
    if (!text.empty() && text != "*") {
      DROVER_TRY(topology.at(level), parse_count(cut(text, '-').first));
    }
  }
  if (hints_at_one_thread(given)) {
    topology.back() = 1;
  }
  return topology;
}

/// A job that counts nodes and says something about their topology has a task for each thread.
Result<> derive_from_topology(TaskShape& shape, const ParsedArguments& given) {
  DROVER_TRY(const Topology topology, topology_of(given));
  const auto [sockets, cores, threads] = topology;
  std::optional<uint32_t> per_node;
  DROVER_CHECK(set_product(
      per_node, uint64_t{sockets.value_or(1)} * cores.value_or(1) * threads.value_or(1)));
  if (sockets > 1) {
    shape.properties.push_back(fmt::format("sockets>={}", *sockets));
  }
  if (cores > 1) {
    shape.properties.push_back(fmt::format("cores>={}", *per_node));
  }
  if (const auto list = given.value("gpus-per-socket")) {
    if (!sockets) {
      return fail(Fault::invalid, "--gpus-per-socket needs --sockets-per-node; add it");
    }
    DROVER_TRY(std::vector<Amount> gpus, parse_gpu_list(*list));
    std::ranges::for_each(gpus, [&, each = *sockets](Amount& amount) { amount.value *= each; });
    DROVER_CHECK(set_per_node(shape, gpus));
  }
  const bool counts_nodes = shape.nodes || !shape.hosts.empty() || given.has("extra-node-info");
  if (!counts_nodes || shape.counts_tasks() || shape.nodes != shape.most_nodes ||
      topology == Topology{}) {
    return {};
  }
  return set_product(shape.tasks,
                     *per_node * std::max<uint64_t>(shape.nodes.value_or(1), shape.hosts.size()));
}

/// With --ntasks-per-gpu, either of the numbers of tasks and of GPUs gives the other.
Result<> derive_from_tasks_per_gpu(TaskShape& shape, std::string_view text) {
  DROVER_TRY(const uint32_t each, parse_count(text));
  const uint64_t per_node = gpus_among(shape.per_node);
  const uint64_t total = gpus_among(shape.request.job_wide);
  if (shape.tasks && per_node + total == 0) {
    shape.request.job_wide = {{std::string(kGpus), (*shape.tasks + each - 1) / each}};
    return {};
  }
  if (per_node + total == 0) {
    return fail(Fault::invalid, "--ntasks-per-gpu needs a number of tasks or of GPUs; add one");
  }
  return shape.tasks
             ? Result<>{}
             : set_product(shape.tasks, each * std::max(total, per_node * shape.nodes.value_or(1)));
}

/// GPUs may be counted for the job, for each node and for each task at once. All three describe the
/// same GPUs, so each pair gives a number of nodes or tasks, and only one count is kept.
Result<> derive_from_gpus(TaskShape& shape) {
  const uint64_t total = gpus_among(shape.request.job_wide);
  const uint64_t per_node = gpus_among(shape.per_node);
  const uint64_t per_task = gpus_among(shape.per_task);
  const auto quotient = [](uint64_t all, uint64_t each) { return (all + each - 1) / each; };
  if (total > 0 && per_node > 0 && !shape.nodes) {
    DROVER_CHECK(set_product(shape.nodes, quotient(total, per_node)));
  }
  if (total > 0 && per_task > 0 && !shape.tasks) {
    DROVER_CHECK(set_product(shape.tasks, quotient(total, per_task)));
  }
  if (per_node > 0 && per_task > 0) {
    if (per_node < per_task * shape.tasks_per_node.value_or(1)) {
      return fail(Fault::conflict,
                  "the tasks on a node need more than its {}; make the counts agree",
                  counted(per_node, "GPU"));
    }
    if (!shape.counts_tasks()) {
      DROVER_CHECK(set_product(shape.tasks_per_node, per_node / per_task));
    } else if (!shape.nodes && !shape.tasks_per_node) {
      DROVER_CHECK(set_product(shape.nodes, quotient(*shape.tasks, per_node / per_task)));
    }
    std::erase_if(shape.per_task, counts_gpus);
  }
  if (per_node + per_task > 0) {
    std::erase_if(shape.request.job_wide, counts_gpus);
  }
  return {};
}

}  // namespace

Result<bool> apply_resource_option(const Option& option, TaskShape& shape) {
  const auto* handler = std::ranges::find(kHandlers, option.name, &Handler::name);
  if (handler == kHandlers.end()) {
    return false;
  }
  return handler->apply(shape, option.value).map([] { return true; });
}

Result<> derive_counts(TaskShape& shape, const ParsedArguments& given) {
  if (shape.hosts.size() > shape.most_nodes.value_or(UINT32_MAX)) {
    // Since Slurm 23.02, such a job gets some of the nodes that it lists.
    shape.properties.push_back("host=" + join(std::exchange(shape.hosts, {}), "|host="));
  }
  if (const auto each = given.value("ntasks-per-gpu")) {
    DROVER_CHECK(derive_from_tasks_per_gpu(shape, *each));
  }
  DROVER_CHECK(derive_from_topology(shape, given));
  DROVER_CHECK(derive_from_gpus(shape));
  if (shape.memory_per_gpu && gpus_among(shape.per_node) + gpus_among(shape.per_task) +
                                      gpus_among(shape.request.job_wide) ==
                                  0) {
    return fail(Fault::invalid, "--mem-per-gpu needs GPUs; ask for some, or use --mem");
  }
  DROVER_CHECK(shape.check_counts());
  if (!shape.tasks || !shape.tasks_per_node || shape.is_overcommitted) {
    return {};
  }
  // Slurm gives each node room for --ntasks-per-node, even if there are fewer tasks.
  const uint64_t each = *shape.tasks_per_node;
  const uint64_t nodes =
      std::clamp<uint64_t>(std::max<uint64_t>(shape.nodes.value_or(0), shape.hosts.size()),
                           (*shape.tasks + each - 1) / each, *shape.tasks);
  return set_product(shape.tasks, nodes * each);
}

}  // namespace drover::frontend::slurm
