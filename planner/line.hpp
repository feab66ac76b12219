#pragma once

#include <compare>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "core/resources.hpp"

namespace drover {

/// A place in line: lower goes first.
struct Rank {
  int32_t negated_priority = 0;
  JobNumber job{};
  auto operator<=>(const Rank&) const = default;
};

/// All that decides whether a job can start.
struct Shape {
  Duration time_limit = Duration::max();
  Footprint footprint;
  auto operator<=>(const Shape&) const = default;
};

/// A few numbers that a shape needs at least, so that many shapes can be ruled out at once.
struct Bound {
  Resources on_one_node;
  uint64_t cores = 0;
  Duration time_limit{};
};

struct Candidate {
  Rank rank;
  const Shape* shape = nullptr;  ///< Lives while any job of that shape is in line.
};

/// One queue's eligible jobs, searched without visiting each.
///
/// Jobs of one shape form a class, and only the first of a class can be next. Those firsts sit in a
/// treap ordered by rank, where each branch knows the least that any job in it asks for.
class Line {
 public:
  struct Test {
    /// Must hold for every bound below that of a shape that passes.
    std::function<bool(const Bound&)> may_pass;
    std::function<bool(const Shape&)> passes;
  };

  Candidate insert(Rank rank, const Shape& shape);
  void erase(const Candidate& candidate);
  /// The best-ranked job whose shape passes.
  [[nodiscard]] std::optional<Candidate> first(const Test& test) const;

 private:
  struct Branch;
  using Tree = std::unique_ptr<Branch>;
  struct Branch {
    Candidate candidate;
    Bound least;
    uint64_t weight = 0;
    Tree before;
    Tree after;
  };

  static Tree refreshed(Tree tree);
  static Tree merge(Tree before, Tree after);
  static std::pair<Tree, Tree> split(Tree tree, Rank at);
  static Tree without(Tree tree, Rank rank);
  static const Branch* search(const Branch* tree, const Test& test);
  void plant(const Candidate& candidate);

  std::map<Shape, std::set<Rank>> classes_;
  Tree firsts_;
  uint64_t weights_drawn_ = 0;
};

}  // namespace drover
