#include <algorithm>
#include <cstring>
#include <map>

#include "client/connection/queries.hpp"
#include "client/text/dates.hpp"
#include "client/text/escapes.hpp"
#include "client/text/terminal.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "core/model/node/placement.hpp"
#include "dialects/slurm/commands/listing/columns.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kSinfoHelp =
    R"(Usage: sinfo [-h] [-N] [-l | -s | -R | -o FORMAT | -O FIELDS] [-p partitions] [-n nodes] [-t states]
Lists queues, as partitions, with their nodes, as Slurm's sinfo does.
)";

using enum Takes;
constexpr auto kSinfoOptions = std::to_array<OptionSpec>({{"noheader", nothing, 'h'},
                                                          {"Node", nothing, 'N'},
                                                          {"long", nothing, 'l'},
                                                          {"summarize", nothing, 's'},
                                                          {"list-reasons", nothing, 'R'},
                                                          {"format", value, 'o'},
                                                          {"Format", value, 'O'},
                                                          {"partition", value, 'p'},
                                                          {"nodes", value, 'n'},
                                                          {"states", value, 't'},
                                                          // These ask for what is always so.
                                                          {"all", nothing, 'a'},
                                                          {"exact", nothing, 'e'}});

/// The nodes of one queue that share a row, because they have the same value in every column that
/// is not a sum.
struct NodeGroup {
  const QueueView* queue;
  std::vector<const NodeView*> nodes;

  [[nodiscard]] const NodeRecord& first() const { return nodes.front()->record; }
};

using G = const NodeGroup&;

std::pair<std::string, std::string> node_state_names(const NodeView& node) {
  const NodeRecord& record = node.record;
  switch (record.state) {
    case NodeState::down:
    case NodeState::suspect:
      return {"down*", "down*"};
    case NodeState::occupied:
      if (!record.drained_for) {
        return {"resv", "reserved"};
      }
      break;
    case NodeState::up:
    case NodeState::drained:
      break;
    case NodeState::kCount:
      DROVER_UNREACHABLE();
  }
  if (record.drained_for) {
    return node.jobs > 0 ? std::pair("drng", "draining") : std::pair("drain", "drained");
  }
  if (node.used.cores == 0) {
    return {"idle", "idle"};
  }
  return node.used.cores < record.capacity.cores ? std::pair("mix", "mixed")
                                                 : std::pair("alloc", "allocated");
}

/// Counts the group's cores or nodes, as "allocated/idle/other/total".
std::string sums(G group, bool of_cores) {
  uint64_t used = 0;
  uint64_t idle = 0;
  uint64_t total = 0;
  for (const NodeView* node : group.nodes) {
    const uint64_t size = of_cores ? node->record.capacity.cores : 1;
    const uint64_t taken = std::min<uint64_t>(node->used.cores, size);
    used += taken;
    idle += node->record.state == NodeState::up ? size - taken : 0;
    total += size;
  }
  return fmt::format("{}/{}/{}/{}", used, idle, total - used - idle, total);
}

std::string group_node_list(G group) {
  std::vector<std::string> names;
  std::ranges::transform(group.nodes, std::back_inserter(names),
                         [](const NodeView* node) { return node->record.name; });
  return compress_hosts(names);
}

std::string or_else(const std::string& text, const char* otherwise) {
  return text.empty() ? otherwise : escape_bytes(text);
}

std::string gres(G group) {
  const uint64_t gpus = group.first().capacity.others.of(kGpus);
  return gpus == 0 ? "(null)" : fmt::format("gpu:{}", gpus);
}

struct SinfoField {
  char letter;
  std::string_view name;
  std::string_view title;
  std::string (*value)(G);
};

constexpr std::string_view kSums = "DNCFA";
constexpr auto kSinfoFields = std::to_array<SinfoField>({
    {'P', "partition", "PARTITION",
     [](G g) { return g.queue->config.name + (g.queue->is_default ? "*" : ""); }},
    {'R', "partitionname", "PARTITION", [](G g) { return g.queue->config.name; }},
    {'a', "available", "AVAIL",
     [](G g) -> std::string {
       constexpr std::array kNames = {"inact", "drain", "down", "up"};
       return kNames.at((g.queue->config.is_enabled ? 2 : 0) +
                        (g.queue->config.is_started ? 1 : 0));
     }},
    {'l', "time", "TIMELIMIT",
     [](G g) {
       return g.queue->config.max_time ? format_span(*g.queue->config.max_time) : "infinite";
     }},
    {'L', "defaulttime", "DEFAULTTIME",
     [](G g) {
       return g.queue->config.default_time ? format_span(*g.queue->config.default_time) : "n/a";
     }},
    {'s', "size", "JOB_SIZE",
     [](G g) {
       return fmt::format(
           "{}-{}", g.queue->config.min_nodes.value_or(1),
           g.queue->config.max_nodes ? std::to_string(*g.queue->config.max_nodes) : "infinite");
     }},
    {'r', "root", "ROOT", [](G) -> std::string { return "no"; }},
    {'h', "oversubscribe", "OVERSUBSCRIBE",
     [](G g) -> std::string { return g.queue->config.is_exclusive ? "EXCLUSIVE" : "NO"; }},
    {'g', "groups", "GROUPS",
     [](G g) {
       return g.queue->config.allow ? replace_all(join(*g.queue->config.allow, ","), "@", "")
                                    : "all";
     }},
    {'D', "nodes", "NODES", [](G g) { return std::to_string(g.nodes.size()); }},
    {'N', "nodelist", "NODELIST", group_node_list},
    {'n', "nodehost", "HOSTNAMES", [](G g) { return g.first().name; }},
    {'t', "statecompact", "STATE", [](G g) { return node_state_names(*g.nodes.front()).first; }},
    {'T', "statelong", "STATE", [](G g) { return node_state_names(*g.nodes.front()).second; }},
    {'c', "cpus", "CPUS", [](G g) { return std::to_string(g.first().capacity.cores); }},
    {'m', "memory", "MEMORY",
     [](G g) { return std::to_string(g.first().capacity.memory.count / mebibytes(1).count); }},
    {'C', "cpusstate", "CPUS(A/I/O/T)", [](G g) { return sums(g, true); }},
    {'F', "nodeaiot", "NODES(A/I/O/T)", [](G g) { return sums(g, false); }},
    {'A', "nodeai", "NODES(A/I)",
     [](G g) {
       const std::string all = sums(g, false);
       return all.substr(0, all.find('/', all.find('/') + 1));
     }},
    {'f', "features", "AVAIL_FEATURES",
     [](G g) { return or_else(join(g.first().facts.properties, ","), "(null)"); }},
    {'G', "gres", "GRES", gres},
    {'E', "reason", "REASON",
     [](G g) {
       return or_else(g.first().remark.empty() ? g.first().note : g.first().remark, "none");
     }},
});

Result<std::vector<Column>> columns_for(const ParsedArguments& words) {
  if (const auto names = words.value('O')) {
    return parse_name_format(*names);
  }
  std::string usual = words.has('l') ? "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N"
                                     : "%#P %.5a %.10l %.6D %.6t %N";
  if (words.has('N')) {
    usual = words.has('l') ? "%#N %.6D %.#P %.11T %4c %.6m %.8f %20E" : "%#N %.6D %.#P %6t";
  }
  usual = words.has('s') ? "%#P %.5a %.10l %.16F %N" : usual;
  return parse_letter_format(words.value('o').value_or(words.has('R') ? "%20E %N" : usual));
}

Result<std::function<bool(const QueueView&, const NodeView&)>> filter_for(
    const ParsedArguments& words) {
  DROVER_TRY(const std::vector<std::string> nodes, expand_hosts(words.value('n').value_or("")));
  return [&words, nodes](const QueueView& queue, const NodeView& node) {
    const auto lists = [&](char letter, const std::string& item) {
      return !words.has(letter) ||
             is_one_of(lowercase(item), replace_all(lowercase(*words.value(letter)), ",", " "));
    };
    const auto [brief, full] = node_state_names(node);
    return !queue.config.routes && has_properties(node.record, queue.config.properties) &&
           lists('p', queue.config.name) &&
           (nodes.empty() || std::ranges::count(nodes, node.record.name) > 0) &&
           (lists('t', replace_all(brief, "*", "")) || lists('t', full)) &&
           (!words.has('R') || node.record.state != NodeState::up);
  };
}

std::vector<NodeGroup> groups_of(
    const ClusterView& cluster, const std::vector<const SinfoField*>& fields, bool by_node,
    const std::function<bool(const QueueView&, const NodeView&)>& admits) {
  std::vector<NodeGroup> groups;
  std::map<std::vector<std::string>, size_t> positions;
  for (const QueueView& queue : cluster.queues) {
    for (const NodeView& node : cluster.nodes) {
      if (!admits(queue, node)) {
        continue;
      }
      std::vector<std::string> key = {by_node ? node.record.name + " " + queue.config.name : ""};
      for (const SinfoField* field : fields) {
        key.push_back(field == nullptr || kSums.find(field->letter) != std::string_view::npos
                          ? ""
                          : field->value({&queue, {&node}}));
      }
      const auto [position, is_new] = positions.try_emplace(key, groups.size());
      std::vector<const NodeView*>& nodes =
          (is_new ? groups.emplace_back(NodeGroup{&queue}) : groups[position->second]).nodes;
      if (std::ranges::count(nodes, &node) == 0) {
        nodes.push_back(&node);
      }
    }
  }
  if (by_node) {
    std::ranges::sort(groups, {},
                      [](G group) { return std::pair(group.nodes.front(), group.queue); });
  }
  return groups;
}

Result<int> sinfo(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words,
             parse_long_options(arguments, kSinfoOptions, Operands::anywhere));
  DROVER_CHECK(words.operands.empty() ? Result<>{} : unsupported(quote(words.operands.front())));
  DROVER_TRY(std::vector<Column> columns, columns_for(words));
  std::vector<const SinfoField*> fields;
  for (const Column& column : columns) {
    const auto* field = std::ranges::find_if(kSinfoFields, [&](const SinfoField& one) {
      return one.name == column.field || std::string(1, one.letter) == column.field;
    });
    DROVER_CHECK(field != kSinfoFields.end() || column.field.empty()
                     ? Result<>{}
                     : unsupported("the field " + quote(column.field)));
    fields.push_back(column.field.empty() ? nullptr : field);
  }
  DROVER_TRY(const auto admits, filter_for(words));
  DROVER_TRY(ClusterView cluster, ask<ClusterView>(DescribeCluster{}));
  std::ranges::sort(cluster.nodes, [](const NodeView& one, const NodeView& other) {
    return ::strverscmp(one.record.name.c_str(), other.record.name.c_str()) < 0;
  });

  const std::vector<NodeGroup> groups = groups_of(cluster, fields, words.has('N'), admits);
  std::vector<std::string> lines(groups.size() + 1);
  for (size_t i = 0; i < columns.size(); ++i) {
    std::vector<std::string> cells = {fields[i] == nullptr ? "" : std::string(fields[i]->title)};
    std::ranges::transform(groups, std::back_inserter(cells), [&](G group) {
      return fields[i] == nullptr ? "" : fields[i]->value(group);
    });
    columns[i].width = columns[i].fits_values
                           ? std::ranges::max(cells, {}, &std::string::size).size()
                           : columns[i].width;
    std::ranges::transform(lines, cells, lines.begin(),
                           [&](const std::string& line, const std::string& cell) {
                             return line + columns[i].cell(cell);
                           });
  }
  print(words.has('l') && !words.has('h') ? format_local(os::now(), "%a %b %d %T %Y\n") : "");
  std::for_each(lines.begin() + (words.has('h') ? 1 : 0), lines.end(),
                [](const std::string& line) { print(line + "\n"); });
  return 0;
}

}  // namespace

constexpr Program kSinfo{"sinfo", kSinfoHelp, sinfo};

}  // namespace drover::frontend::slurm
