#include "planner/timeline/earliest_fit_index.hpp"

#include <algorithm>
#include <iterator>

namespace drover {
namespace {

void append_if_higher(EarliestFitIndex::FreeSteps& steps, const UsageCurve::Step& step) {
  if (step.amount <= (steps.empty() ? 0 : steps.back().amount)) {
    return;
  }
  if (!steps.empty() && steps.back().from == step.from) {
    steps.pop_back();
  }
  steps.push_back(step);
}

void merge_highest(const EarliestFitIndex::FreeSteps& one, const EarliestFitIndex::FreeSteps& other,
                   EarliestFitIndex::FreeSteps& higher) {
  higher.clear();
  for (auto a = one.begin(), b = other.begin(); a != one.end() || b != other.end();) {
    append_if_higher(higher,
                     b == other.end() || (a != one.end() && a->from < b->from) ? *a++ : *b++);
  }
}

}  // namespace

EarliestFitIndex::FreeSteps EarliestFitIndex::free_steps_of(const UsageCurve& taken,
                                                            uint64_t capacity) {
  FreeSteps steps;
  append_if_higher(steps, {Time::min(), capacity - std::min(capacity, taken.held())});
  for (const auto& [from, amount] : taken.steps()) {
    append_if_higher(steps, {from, capacity - std::min(capacity, amount)});
  }
  return steps;
}

EarliestFitIndex::FreeSteps EarliestFitIndex::lower_of(const FreeSteps& one, const FreeSteps& other,
                                                       uint64_t unit) {
  FreeSteps lower;
  for (auto a = one.begin(), b = other.begin(); a != one.end() && b != other.end();) {
    append_if_higher(lower, {std::max(a->from, b->from), std::min(a->amount, b->amount / unit)});
    a->amount < b->amount / unit ? ++a : ++b;
  }
  return lower;
}

void EarliestFitIndex::touch(size_t node) {
  if (node < is_stale_.size() && !is_stale_[node]) {
    is_stale_[node] = true;
    stale_.push_back(node);
  }
}

void EarliestFitIndex::refresh(size_t leaves, const std::function<FreeSteps(size_t)>& read) {
  if (is_stale_.size() != leaves) {
    *this = {};
    tree_.resize(2 * leaves);
    is_stale_.resize(leaves);
    for (size_t node = 0; node < leaves; ++node) {
      touch(node);
    }
  }
  for (const size_t node : stale_) {
    is_stale_[node] = false;
    FreeSteps steps = read(node);
    for (size_t branch = leaves + node; branch > 0 && steps != tree_[branch]; branch /= 2) {
      tree_[branch].swap(steps);
      merge_highest(tree_[branch], tree_[branch ^ 1U], steps);
    }
  }
  stale_.clear();
}

Time EarliestFitIndex::soonest(size_t branch, uint64_t amount) const {
  const FreeSteps& steps = tree_[branch];
  const auto step = std::ranges::lower_bound(steps, amount, {}, &UsageCurve::Step::amount);
  return step == steps.end() ? kNever : step->from;
}

}  // namespace drover
