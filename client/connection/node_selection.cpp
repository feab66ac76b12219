#include "client/connection/node_selection.hpp"

#include <algorithm>
#include <map>

#include "client/connection/queries.hpp"
#include "core/base/host_ranges.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "os/calendar.hpp"

namespace drover::frontend {
namespace {

constexpr std::string_view kNodeConditions =
    "all up idle busy down suspect drained draining occupied asleep waking stopping rebooting";

bool is_in_condition(const NodeView& node, std::string_view wanted) {
  const NodeRecord& record = node.record;
  if (wanted == "idle" || wanted == "busy") {
    return wanted == "busy" ? node.jobs > 0 : record.state == NodeState::up && node.jobs == 0;
  }
  return wanted == "all" || wanted == record.condition(node.jobs > 0) ||
         (wanted == "drained" && record.drained_for);
}

Result<> choose(const std::vector<NodeView>& all, const std::map<std::string_view, size_t>& by_name,
                std::string_view item, std::vector<bool>& is_chosen) {
  const bool is_range = item.find('[') != std::string_view::npos &&
                        item.find_first_of("*?|&!=<>") == std::string_view::npos;
  const Result<std::vector<std::string>> names = expand_hosts(item);
  if (by_name.contains(item) || (is_range && names)) {
    std::vector<std::string> unknown;
    for (const std::string& name : *names) {
      by_name.contains(name) ? static_cast<void>(is_chosen[by_name.at(name)] = true)
                             : unknown.push_back(name);
    }
    // A range may have gaps, as where a machine has been scrapped.
    if (unknown.size() < names->size()) {
      return {};
    }
  }
  const bool is_state = is_one_of(lowercase(item), kNodeConditions);
  DROVER_CHECK(is_state ? Result<>{} : validate_constraint(item));
  bool has_any = false;
  for (size_t index = 0; index < all.size(); ++index) {
    // Every node may run jobs that scavenge, so that word would name them all.
    if (is_state ? is_in_condition(all[index], lowercase(item))
                 : item != kScavenge && all[index].record.is(item)) {
      is_chosen[index] = has_any = true;
    }
  }
  return has_any || is_state ? Result<>{}
                             : fail(Fault::unknown_name,
                                    "there is no node {}; 'drover nodes' lists them", quote(item));
}

}  // namespace

Result<std::vector<NodeView>> select_nodes(const std::vector<NodeView>& all,
                                           std::string_view list) {
  std::map<std::string_view, size_t> by_name;
  for (const NodeView& node : all) {
    by_name.emplace(node.record.name, by_name.size());
  }
  std::vector<bool> is_chosen(all.size());
  for (const std::string_view item : split_outside_brackets(list)) {
    DROVER_CHECK(choose(all, by_name, item, is_chosen));
  }
  std::vector<NodeView> chosen;
  for (size_t index = 0; index < all.size(); ++index) {
    if (is_chosen[index]) {
      chosen.push_back(all[index]);
    }
  }
  return chosen;
}

Result<std::vector<std::string>> as_constraints(std::string_view list) {
  std::vector<std::string> constraints;
  for (const std::string_view item : split_outside_brackets(list)) {
    if (!is_one_of(lowercase(item), kNodeConditions)) {
      constraints.emplace_back(item);
      continue;
    }
    DROVER_TRY(const ClusterView cluster, ask<ClusterView>(DescribeCluster{}));
    DROVER_TRY(const std::vector<NodeView> nodes, select_nodes(cluster.nodes, item));
    if (nodes.empty()) {
      return fail(Fault::unknown_name, "no node is {}; 'drover nodes' lists them", item);
    }
    std::ranges::transform(nodes, std::back_inserter(constraints),
                           [](const NodeView& node) { return node.record.name; });
  }
  return constraints;
}

std::string outage_of(const NodeRecord& node) {
  const std::optional<Time> since =
      node.state == NodeState::drained && node.drained_at ? node.drained_at : node.since;
  if (node.state == NodeState::up || !since) {
    return node.note;
  }
  return fmt::format("since {}{}{}", os::format_local(*since), node.note.empty() ? "" : ": ",
                     node.note);
}

}  // namespace drover::frontend
