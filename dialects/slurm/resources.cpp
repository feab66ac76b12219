#include "dialects/slurm/resources.hpp"

#include <algorithm>
#include <set>

#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

using Value = const std::string&;

/// Reads --gres, which is a list of items such as "gpu", "gpu:2", "gpu:a100:2" or "scratch:10G".
Result<> add_generic(TaskShape& shape, Value list) {
  for (const std::string_view item :
       lowercase(list) == "none" ? std::vector<std::string_view>{} : split(list, ',')) {
    const auto [name, rest] = cut(item, ':');
    if (lowercase(name) == "gpu") {
      DROVER_TRY(const Amount gpus,
                 rest == "0" ? Amount{std::string(kGpus)} : parse_gpus(rest.value_or("1")));
      gpus.value > 0 ? shape.set_per_node(gpus) : void();
      continue;
    }
    DROVER_CHECK(validate_plain_name(name));
    DROVER_TRY(const Bytes amount, parse_size(rest.value_or("1")));
    shape.set_per_node({lowercase(name), amount.count});
  }
  return {};
}

Result<> set_memory(TaskShape& shape, Value text) {
  DROVER_TRY(const Bytes size, parse_megabytes(text));
  shape.memory_per_core.reset();
  shape.set_per_node({std::string(kMemory), size.count});
  // --mem=0 asks for all the memory of each node, which takes the whole node.
  shape.request.is_exclusive = shape.request.is_exclusive || size.count == 0;
  std::erase(shape.per_node, Amount{std::string(kMemory)});
  return {};
}

Result<> set_memory_per_core(TaskShape& shape, Value text) {
  DROVER_TRY(shape.memory_per_core, parse_megabytes(text));
  std::erase_if(shape.per_node, [](const Amount& one) { return one.resource == kMemory; });
  return {};
}

Result<> set_constraint(TaskShape& shape, Value list) {
  if (list.find_first_of("|[(*") != std::string::npos) {
    return unsupported("a constraint with |, * or brackets");
  }
  std::erase_if(shape.properties, [](const std::string& one) { return !one.starts_with('!'); });
  const std::string features = replace_all(list, "&", ",");
  for (const std::string_view feature :
       features.empty() ? std::vector<std::string_view>{} : split(features, ',')) {
    DROVER_CHECK(validate_plain_name(feature));
    shape.properties.emplace_back(feature);
  }
  return {};
}

Result<> set_licences(TaskShape& shape, Value list) {
  shape.request.licences.clear();
  for (const std::string_view item : split(list, ',')) {
    const auto [name, count] = cut(item, ':');
    DROVER_TRY(const uint32_t number, parse_count(count.value_or("1")));
    shape.request.licences.push_back({lowercase(cut(name, '@').first), number});
  }
  return {};
}

Result<> exclude(TaskShape& shape, Value list) {
  DROVER_TRY(const std::vector<std::string> hosts, expand_hosts(list));
  std::ranges::transform(hosts, std::back_inserter(shape.properties),
                         [](Value host) { return "!" + host; });
  return {};
}

template <std::optional<uint32_t> TaskShape::* kField>
Result<> set_count(TaskShape& shape, Value text) {
  DROVER_TRY(shape.*kField, parse_count(text));
  return {};
}

/// Reads --nodes, which is a count or a range such as "2-4".
Result<> set_nodes(TaskShape& shape, Value text) {
  const auto [least, most] = cut(text, '-');
  DROVER_TRY(shape.nodes, parse_count(least));
  DROVER_TRY(shape.most_nodes, parse_count(most.value_or(least), *shape.nodes));
  return {};
}

Result<> set_hosts(TaskShape& shape, Value list) {
  DROVER_TRY(shape.hosts, expand_hosts(list));
  std::set<std::string> seen;
  std::erase_if(shape.hosts, [&](Value host) { return !seen.insert(host).second; });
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
    {"mem", set_memory},
    {"mem-per-cpu", set_memory_per_core},
    {"gres", add_generic},
    {"gpus-per-node",
     [](TaskShape& shape, Value text) { return add_generic(shape, "gpu:" + text); }},
    {"gpus-per-task",
     [](TaskShape& shape, Value text) {
       return parse_gpus(text).map([&](const Amount& gpus) { shape.per_task = {gpus}; });
     }},
    {"gpus",
     [](TaskShape& shape, Value text) {
       return parse_gpus(text).map([&](const Amount& gpus) { shape.request.job_wide = {gpus}; });
     }},
    {"constraint", set_constraint},
    {"licenses", set_licences},
    {"exclude", exclude},
    {"nodelist", set_hosts},
    {"exclusive",
     [](TaskShape& shape, Value sharers) {
       shape.request.is_exclusive = true;
       return sharers.empty() || sharers == "user" ? Result<>{} : unsupported(quote(sharers));
     }},
});

}  // namespace

Result<bool> apply_resource_option(const Option& option, TaskShape& shape) {
  const auto* handler = std::ranges::find(kHandlers, option.name, &Handler::name);
  if (handler == kHandlers.end()) {
    return false;
  }
  return handler->apply(shape, option.value).map([] { return true; });
}

}  // namespace drover::frontend::slurm
