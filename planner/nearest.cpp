#include "planner/nearest.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace drover {
namespace {

/// Beyond those that a job needs. It keeps the cost from growing with an idle cluster.
constexpr size_t kMostChoices = 4096;

struct Group {
  std::string_view label;
  uint64_t cores = 0;
  std::vector<CandidateNode> vacancies;
};

/// The roomiest first.
std::vector<Group> groups_of(const std::vector<CandidateNode>& vacancies,
                             const std::vector<NodeRecord>& nodes, std::string_view prefix) {
  std::map<std::string_view, Group> by_label;
  for (const CandidateNode& vacancy : vacancies) {
    const std::string_view label = label_of(nodes[vacancy.node], prefix);
    Group& group = by_label.try_emplace(label, Group{label}).first->second;
    group.cores += vacancy.room.cores;
    group.vacancies.push_back(vacancy);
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
  std::vector<CandidateNode> vacancies;
  std::set<size_t> seen;
  for (const Part& part : job.parts) {
    const size_t enough = vacancies.size() + part.count + kMostChoices;
    search(part, [&](CandidateNode vacancy) {
      if (pieces_in(vacancy.room, nodes[vacancy.node], part, job.is_exclusive) > 0 &&
          seen.insert(vacancy.node).second) {
        vacancies.push_back(std::move(vacancy));
      }
      return vacancies.size() < enough;
    });
  }
  return vacancies;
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
  std::vector<CandidateNode> vacancies = choices_for(job, nodes, search);
  for (const std::string& prefix : prefixes) {
    const std::vector<Group> groups = groups_of(vacancies, nodes, prefix);
    for (const Group& group : groups | std::views::reverse) {
      if (group.label.empty() || group.cores < job.cores()) {
        continue;
      }
      if (auto seats = place(job, nodes, search_among(group.vacancies))) {
        return seats;
      }
    }
    // A wider group then holds its narrower ones side by side.
    vacancies.clear();
    for (const Group& group : groups) {
      vacancies.insert(vacancies.end(), group.vacancies.begin(), group.vacancies.end());
    }
  }
  return place(job, nodes, search_among(vacancies));
}

}  // namespace drover
