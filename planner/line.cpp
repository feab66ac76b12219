#include "planner/line.hpp"

#include <algorithm>

namespace drover {
namespace {

/// SplitMix64: weights that look random, from a counter, so that plans are repeatable.
uint64_t scrambled(uint64_t count) {
  uint64_t bits = count * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

Bound bound_of(const Shape& shape) {
  return {shape.footprint.parts.at(0).each, shape.footprint.cores(), shape.time_limit};
}

Bound least_of(const Bound& a, const Bound& b) {
  return {least_of(a.on_one_node, b.on_one_node), std::min(a.cores, b.cores),
          std::min(a.time_limit, b.time_limit)};
}

}  // namespace

Candidate Line::insert(Rank rank, const Shape& shape) {
  auto& [kept_shape, ranks] = *classes_.try_emplace(shape).first;
  const Candidate candidate{rank, &kept_shape};
  if (ranks.empty() || candidate.rank < *ranks.begin()) {
    if (!ranks.empty()) {
      firsts_ = without(std::move(firsts_), *ranks.begin());
    }
    plant(candidate);
  }
  ranks.insert(ranks.end(), rank);
  return candidate;
}

void Line::erase(const Candidate& candidate) {
  const auto found = classes_.find(*candidate.shape);
  std::set<Rank>& ranks = found->second;
  const bool was_first = candidate.rank == *ranks.begin();
  ranks.erase(candidate.rank);
  if (was_first) {
    firsts_ = without(std::move(firsts_), candidate.rank);
    if (ranks.empty()) {
      classes_.erase(found);
    } else {
      plant({*ranks.begin(), candidate.shape});
    }
  }
}

std::optional<Candidate> Line::first(const Test& test) const {
  const Branch* found = search(firsts_.get(), test);
  return found == nullptr ? std::nullopt : std::optional(found->candidate);
}

void Line::plant(const Candidate& candidate) {
  auto [before, after] = split(std::move(firsts_), candidate.rank);
  Tree leaf = std::make_unique<Branch>(Branch{.candidate = candidate,
                                              .least = bound_of(*candidate.shape),
                                              .weight = scrambled(++weights_drawn_)});
  firsts_ = merge(merge(std::move(before), std::move(leaf)), std::move(after));
}

Line::Tree Line::refreshed(Tree tree) {
  tree->least = bound_of(*tree->candidate.shape);
  for (const Branch* child : {tree->before.get(), tree->after.get()}) {
    if (child != nullptr) {
      tree->least = least_of(tree->least, child->least);
    }
  }
  return tree;
}

Line::Tree Line::merge(Tree before, Tree after) {
  if (!before || !after) {
    return before ? std::move(before) : std::move(after);
  }
  if (before->weight > after->weight) {
    before->after = merge(std::move(before->after), std::move(after));
    return refreshed(std::move(before));
  }
  after->before = merge(std::move(before), std::move(after->before));
  return refreshed(std::move(after));
}

std::pair<Line::Tree, Line::Tree> Line::split(Tree tree, Rank at) {
  if (!tree) {
    return {};
  }
  if (tree->candidate.rank < at) {
    auto [before, after] = split(std::move(tree->after), at);
    tree->after = std::move(before);
    return {refreshed(std::move(tree)), std::move(after)};
  }
  auto [before, after] = split(std::move(tree->before), at);
  tree->before = std::move(after);
  return {std::move(before), refreshed(std::move(tree))};
}

Line::Tree Line::without(Tree tree, Rank rank) {
  if (tree->candidate.rank == rank) {
    return merge(std::move(tree->before), std::move(tree->after));
  }
  Tree& side = rank < tree->candidate.rank ? tree->before : tree->after;
  side = without(std::move(side), rank);
  return refreshed(std::move(tree));
}

const Line::Branch* Line::search(const Branch* tree, const Test& test) {
  if (tree == nullptr || !test.may_pass(tree->least)) {
    return nullptr;
  }
  if (const Branch* earlier = search(tree->before.get(), test)) {
    return earlier;
  }
  return test.passes(*tree->candidate.shape) ? tree : search(tree->after.get(), test);
}

}  // namespace drover
