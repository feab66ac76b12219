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

Shape least_of(const Shape& a, const Shape& b) {
  return {{std::min(a.resources.cores, b.resources.cores),
           std::min(a.resources.memory, b.resources.memory)},
          std::min(a.time_limit, b.time_limit)};
}

}  // namespace

void Line::insert(const Candidate& candidate) {
  std::set<Rank>& ranks = classes_[candidate.shape];
  if (ranks.empty() || candidate.rank < *ranks.begin()) {
    if (!ranks.empty()) {
      firsts_ = without(std::move(firsts_), *ranks.begin());
    }
    plant(candidate);
  }
  ranks.insert(ranks.end(), candidate.rank);
}

void Line::erase(const Candidate& candidate) {
  const auto found = classes_.find(candidate.shape);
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

std::optional<Candidate> Line::first(const Test& passes) const {
  const Branch* found = search(firsts_.get(), passes);
  return found == nullptr ? std::nullopt : std::optional(found->candidate);
}

void Line::plant(const Candidate& candidate) {
  auto [before, after] = split(std::move(firsts_), candidate.rank);
  Tree leaf = std::make_unique<Branch>(Branch{
      .candidate = candidate, .least = candidate.shape, .weight = scrambled(++weights_drawn_)});
  firsts_ = merge(merge(std::move(before), std::move(leaf)), std::move(after));
}

Line::Tree Line::refreshed(Tree tree) {
  tree->least = tree->candidate.shape;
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

const Line::Branch* Line::search(const Branch* tree, const Test& passes) {
  if (tree == nullptr || !passes(tree->least)) {
    return nullptr;
  }
  if (const Branch* earlier = search(tree->before.get(), passes)) {
    return earlier;
  }
  return passes(tree->candidate.shape) ? tree : search(tree->after.get(), passes);
}

}  // namespace drover
