#include <algorithm>
#include <map>
#include <tuple>

#include "cli/commands.hpp"
#include "client/connection/node_selection.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "core/base/assert.hpp"
#include "core/base/host_ranges.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

Colour colour_of_node(NodeState state) {
  switch (state) {
    case NodeState::up:
      return Colour::green;
    case NodeState::occupied:
      return Colour::dim;
    case NodeState::down:
    case NodeState::suspect:
    case NodeState::drained:
      return Colour::red;
    case NodeState::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

/// Completes the sentences "Node n1 ..." and "Nodes n[1-2] ...".
std::string_view result_of(NodeAction action, bool is_one) {
  switch (action) {
    case NodeAction::drain:
      return is_one ? "takes no new jobs" : "take no new jobs";
    case NodeAction::reboot:
      return is_one ? "will reboot once it is empty" : "will each reboot once it is empty";
    case NodeAction::resume:
      return "may take jobs again";
    case NodeAction::abandon:
      return is_one ? "is given up, and so are its jobs" : "are given up, and so are their jobs";
    case NodeAction::remove:
      return is_one ? "is removed" : "are removed";
    case NodeAction::annotate:  // Only the dialects have a command for this.
    case NodeAction::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

std::string describe_enforcement(const Enforcement& enforcement) {
  std::string text(enforcement.containment());
  text += enforcement.has_memory_limit ? "+memory" : "+sampling";
  text += enforcement.fences_gpus ? "+gpus" : "";
  return enforcement.binds_cores ? fmt::format("{}+{}", text, enforcement.core_binding()) : text;
}

std::string describe_features(const NodeRecord& node, const NamedAmounts& used) {
  std::vector<std::string> features = {node.facts.system, node.facts.architecture};
  if (node.facts.is_desktop) {
    features.emplace_back("desktop");
  }
  features.insert(features.end(), node.facts.properties.begin(), node.facts.properties.end());
  for (const auto& [resource, value] : node.capacity.others.amounts) {
    const auto shown = [is_size = value % mebibytes(1).count == 0](uint64_t amount) {
      return is_size ? format_size({amount}) : std::to_string(amount);
    };
    if (resource != kGpus) {  // GPUs are listed under their types instead.
      features.push_back(fmt::format("{}={}/{}", resource, shown(used.of(resource)), shown(value)));
    }
  }
  std::erase(features, "");
  return join(features, ",");
}

/// Nodes that are listed on one line, with their sums.
struct NodeLine {
  std::vector<std::string> names;
  NodeView sum;
};

/// Puts n2 before n10.
void sort_by_number(std::vector<NodeView>& nodes) {
  std::ranges::sort(nodes, {}, [](const NodeView& node) {
    const std::string_view name = node.record.name;
    return std::tuple(name.substr(0, name.find_last_not_of("0123456789") + 1), name.size(), name);
  });
}

std::vector<NodeLine> lines_of(const std::vector<NodeView>& nodes, bool folds) {
  std::vector<NodeLine> lines;
  std::map<std::tuple<std::string_view, Resources, std::string>, size_t> line_by_likeness;
  for (const NodeView& node : nodes) {
    const NodeRecord& record = node.record;
    const std::string likeness = describe_features(record, {}) +
                                 describe_enforcement(record.facts.enforcement) + record.note +
                                 (folds ? "" : record.name);
    Resources size = record.capacity;
    size.memory.count /= mebibytes(1024).count;  // Like machines differ by a little.
    const auto [found, is_new] = line_by_likeness.try_emplace(
        {record.condition(node.jobs > 0), size, likeness}, lines.size());
    if (is_new) {
      lines.push_back({{record.name}, node});
      continue;
    }
    NodeLine& line = lines[found->second];
    line.names.push_back(record.name);
    line.sum.record.capacity += record.capacity;
    line.sum.record.since = std::min(line.sum.record.since, record.since);
    line.sum.record.drained_at = std::min(line.sum.record.drained_at, record.drained_at);
    line.sum.used += node.used;
    line.sum.jobs += node.jobs;
  }
  return lines;
}

}  // namespace

Result<Exit> nodes(const std::vector<std::string>& names, bool lists_each, Format format) {
  constexpr size_t kMostUnfolded = 8;
  DROVER_TRY(const ClusterView cluster, ask<ClusterView>(DescribeCluster{}));
  DROVER_TRY(std::vector<NodeView> chosen,
             names.empty() ? cluster.nodes : select_nodes(cluster.nodes, join(names, ",")));
  if (format == Format::json) {
    json::List list;
    for (const NodeView& node : chosen) {
      list.add(json::node(node));
    }
    list.close();
    return Exit::success;
  }
  sort_by_number(chosen);
  Table table({{"NODE"},
               {"STATE"},
               {"CORES", kRightAligned},
               {"MEMORY", kRightAligned},
               {"JOBS", kRightAligned},
               {"ENFORCED BY"},
               {"HAS"},
               {"NOTE"}});
  for (const NodeLine& line : lines_of(chosen, !lists_each && chosen.size() > kMostUnfolded)) {
    const auto& [node, used, jobs, occupants] = line.sum;
    table.add({{compress_hosts(line.names)},
               {std::string(node.condition(jobs > 0)),
                node.is_powered_down() ? Colour::dim : colour_of_node(node.state)},
               {fmt::format("{}/{}", used.cores, node.capacity.cores)},
               {fmt::format("{}/{}", format_size(used.memory), format_size(node.capacity.memory))},
               {std::to_string(jobs)},
               {node.has_ever_joined() ? describe_enforcement(node.facts.enforcement) : "-"},
               {describe_features(node, used.others)},
               {outage_of(node)}});
  }
  table.print();
  return Exit::success;
}

Result<Exit> manage_nodes(ManageNode request, const std::vector<std::string>& names,
                          Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  Exit exit = Exit::success;
  const auto complain = [&](const Error& error) {
    report(error.message);
    exit = Exit::failure;
  };
  std::vector<std::string> known;
  std::ranges::copy_if(names, std::back_inserter(known), [&](const std::string& name) {
    return select_nodes(cluster.nodes, name).or_else(complain).has_value();
  });
  DROVER_TRY(std::vector<NodeView> chosen, select_nodes(cluster.nodes, join(known, ",")));
  sort_by_number(chosen);
  std::vector<std::string> strangers;
  std::erase_if(chosen, [&](const NodeView& node) {
    const bool is_stranger = node.record.state == NodeState::down &&
                             !node.record.has_ever_joined() && node.record.power.pool.empty();
    if (is_stranger) {
      strangers.push_back(node.record.name);
    }
    return is_stranger;
  });
  if (!strangers.empty()) {
    complain(
        {Fault::unknown_name,
         fmt::format("{} cannot be changed before joining; until then, only drover.toml names {}",
                     compress_hosts(strangers), strangers.size() == 1 ? "it" : "them")});
  }
  json::List list;
  std::vector<std::string> changed;
  for (const NodeView& node : chosen) {
    request.node = node.record.name;
    const Result<Done> done = client.call<Done>(request).or_else(complain);
    if (done) {
      changed.push_back(request.node);
    } else if (done.error().fault == Fault::forbidden) {
      break;
    }
  }
  if (format == Format::json) {
    std::ranges::for_each(
        changed, [&](const std::string& name) { list.add(json::texts({{"name", name}})); });
    list.close();
  } else if (!changed.empty()) {
    print(fmt::format("Node{} {} {}.\n", changed.size() == 1 ? "" : "s", compress_hosts(changed),
                      result_of(request.action, changed.size() == 1)));
  } else if (exit == Exit::success) {
    print("No node is in that state.\n");
  }
  return exit;
}

}  // namespace drover::frontend
