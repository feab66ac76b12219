#include "dialects/condor/dag/dag.hpp"

#include <algorithm>
#include <iterator>
#include <queue>
#include <set>
#include <string_view>
#include <utility>

#include "core/base/text.hpp"

namespace drover::frontend::condor {
namespace {

template <class T>
Given<T> later_of(const Given<T>& one, const Given<T>& other) {
  return one.line > other.line ? one : other;
}

/// Each node that still waits has a parent that does too, so following those leads into a cycle.
tl::unexpected<Error> refuse_cycle(const Dag& dag, const std::vector<size_t>& awaited) {
  constexpr size_t kMostNamed = 20;
  const auto waits = [&](size_t node) { return awaited[node] > 0; };
  const auto next = [&](size_t node) {
    return *std::ranges::find_if(dag.nodes[node].parents, waits);
  };
  size_t start = 0;
  while (!waits(start)) {
    ++start;
  }
  for (std::vector<bool> is_seen(awaited.size()); !is_seen[start]; start = next(start)) {
    is_seen[start] = true;
  }
  std::vector<std::string> names = {quote(dag.nodes[start].name)};
  for (size_t node = next(start); node != start && names.size() <= kMostNamed; node = next(node)) {
    names.push_back(names.size() < kMostNamed ? quote(dag.nodes[node].name) : "...");
  }
  return fail(Fault::bad_dependency,
              "{}: the nodes form a cycle: {} waits for {}; remove one of those dependencies",
              dag.place(dag.nodes[start].line), join(names, " waits for "), names.front());
}

}  // namespace

std::vector<NodeVariable> without_replaced(const std::vector<NodeVariable>& variables) {
  std::set<std::string_view> seen;
  std::vector<NodeVariable> kept;
  for (size_t at = variables.size(); at-- > 0;) {
    if (seen.insert(variables[at].name).second) {
      kept.push_back(variables[at]);
    }
  }
  std::ranges::reverse(kept);
  return kept;
}

std::string Dag::place(size_t line) const { return fmt::format("{}:{}", path, line); }

NodeOptions Dag::options_of(const DagNode& node) const {
  const NodeOptions none;
  const NodeOptions& own = node.options;
  const NodeOptions& shared = node.is_final || node.is_join ? none : of_all_nodes;
  std::vector<NodeVariable> variables;
  if (!node.is_noop) {
    std::ranges::merge(own.variables, shared.variables, std::back_inserter(variables), {},
                       &NodeVariable::line, &NodeVariable::line);
  }
  return {.variables = without_replaced(variables),
          .retries = later_of(own.retries, shared.retries),
          .unless_exit = later_of(own.unless_exit, shared.unless_exit),
          .priority = later_of(own.priority, shared.priority),
          .category = later_of(own.category, shared.category),
          .pre = later_of(own.pre, shared.pre),
          .post = later_of(own.post, shared.post)};
}

Result<std::vector<size_t>> Dag::in_order() const {
  using Rank = std::pair<bool, size_t>;
  std::priority_queue<Rank, std::vector<Rank>, std::greater<>> ready;
  std::vector<size_t> awaited(nodes.size());
  std::vector<std::vector<size_t>> children(nodes.size());
  for (size_t node = 0; node < nodes.size(); ++node) {
    awaited[node] = nodes[node].parents.size();
    for (const size_t parent : nodes[node].parents) {
      children[parent].push_back(node);
    }
    if (awaited[node] == 0) {
      ready.emplace(nodes[node].is_final, node);
    }
  }
  std::vector<size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top().second);
    ready.pop();
    for (const size_t child : children[order.back()]) {
      if (--awaited[child] == 0) {
        ready.emplace(false, child);
      }
    }
  }
  if (order.size() < nodes.size()) {
    return refuse_cycle(*this, awaited);
  }
  return order;
}

}  // namespace drover::frontend::condor
