#include "planner/timeline/nearest_placement.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <tuple>

namespace drover {
namespace {

/// How many nodes are considered beyond the number that the job needs. The bound keeps the cost
/// from growing with an idle cluster.
constexpr size_t kMostExtraCandidates = 4096;

struct Group {
  std::string_view label;
  uint64_t cores = 0;
  std::vector<CandidateNode> candidates;
};

/// Groups the nodes by label. The group with the most free cores is first, and nodes with no label
/// are last.
std::vector<Group> groups_of(const std::vector<CandidateNode>& candidates,
                             const std::vector<NodeRecord>& nodes, std::string_view prefix) {
  std::map<std::string_view, Group> by_label;
  for (const CandidateNode& candidate : candidates) {
    const std::string_view label = label_of(nodes[candidate.node], prefix);
    Group& group = by_label.try_emplace(label, Group{label}).first->second;
    group.cores += candidate.room.cores;
    group.candidates.push_back(candidate);
  }
  std::vector<Group> groups;
  groups.reserve(by_label.size());
  for (auto& [label, group] : by_label) {
    groups.push_back(std::move(group));
  }
  std::ranges::sort(groups, std::greater{}, [](const Group& group) {
    return std::tuple(!group.label.empty(), group.cores, group.label);
  });
  return groups;
}

std::vector<CandidateNode> choices_for(const Footprint& job, const std::vector<NodeRecord>& nodes,
                                       const CandidateSearch& search) {
  std::vector<CandidateNode> candidates;
  std::set<size_t> seen;
  for (const Part& part : job.parts) {
    const size_t enough = candidates.size() + part.count + kMostExtraCandidates;
    search(part, [&](CandidateNode candidate) {
      if (pieces_in(candidate.room, nodes[candidate.node], part, job.is_exclusive) > 0 &&
          seen.insert(candidate.node).second) {
        candidates.push_back(std::move(candidate));
      }
      return candidates.size() < enough;
    });
  }
  return candidates;
}

}  // namespace

std::string_view label_of(const NodeRecord& node, std::string_view prefix) {
  const auto found = std::ranges::find_if(
      node.facts.properties, [&](const std::string& one) { return one.starts_with(prefix); });
  return found == node.facts.properties.end() ? std::string_view() : *found;
}

std::optional<std::vector<NodePlacement>> place_nearest(const Footprint& job,
                                                        const std::vector<NodeRecord>& nodes,
                                                        const CandidateSearch& search,
                                                        const std::vector<std::string>& prefixes) {
  std::vector<CandidateNode> candidates = choices_for(job, nodes, search);
  for (const std::string& prefix : prefixes) {
    const std::vector<Group> groups = groups_of(candidates, nodes, prefix);
    for (const Group& group : groups | std::views::reverse) {
      if (group.label.empty() || group.cores < job.cores()) {
        continue;
      }
      if (auto placements = place(job, nodes, search_among(group.candidates))) {
        return placements;
      }
    }
    // Keep this order, so that within a wider label the nodes of each narrower one stay together.
    candidates.clear();
    for (const Group& group : groups) {
      candidates.insert(candidates.end(), group.candidates.begin(), group.candidates.end());
    }
  }
  return place(job, nodes, search_among(candidates));
}

}  // namespace drover
