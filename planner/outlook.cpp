#include "planner/outlook.hpp"

#include <algorithm>
#include <iterator>

namespace drover {
namespace {

void climb(Outlook::Stairs& stairs, const Track::Step& step) {
  if (step.amount <= (stairs.empty() ? 0 : stairs.back().amount)) {
    return;
  }
  if (!stairs.empty() && stairs.back().from == step.from) {
    stairs.pop_back();
  }
  stairs.push_back(step);
}

void merge(const Outlook::Stairs& one, const Outlook::Stairs& other, Outlook::Stairs& higher) {
  higher.clear();
  for (auto a = one.begin(), b = other.begin(); a != one.end() || b != other.end();) {
    climb(higher, b == other.end() || (a != one.end() && a->from < b->from) ? *a++ : *b++);
  }
}

}  // namespace

Outlook::Stairs Outlook::stairs_of(const Track& taken, uint64_t capacity) {
  Stairs stairs;
  climb(stairs, {Time::min(), capacity - std::min(capacity, taken.held())});
  for (const auto& [from, amount] : taken.steps()) {
    climb(stairs, {from, capacity - std::min(capacity, amount)});
  }
  return stairs;
}

Outlook::Stairs Outlook::lower_of(const Stairs& one, const Stairs& other, uint64_t unit) {
  Stairs lower;
  for (auto a = one.begin(), b = other.begin(); a != one.end() && b != other.end();) {
    climb(lower, {std::max(a->from, b->from), std::min(a->amount, b->amount / unit)});
    a->amount < b->amount / unit ? ++a : ++b;
  }
  return lower;
}

void Outlook::touch(size_t node) {
  if (node < is_stale_.size() && !is_stale_[node]) {
    is_stale_[node] = true;
    stale_.push_back(node);
  }
}

void Outlook::refresh(size_t leaves, const std::function<Stairs(size_t)>& read) {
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
    Stairs stairs = read(node);
    for (size_t branch = leaves + node; branch > 0 && stairs != tree_[branch]; branch /= 2) {
      tree_[branch].swap(stairs);
      merge(tree_[branch], tree_[branch ^ 1U], stairs);
    }
  }
  stale_.clear();
}

Time Outlook::soonest(size_t branch, uint64_t amount) const {
  const Stairs& stairs = tree_[branch];
  const auto step = std::ranges::lower_bound(stairs, amount, {}, &Track::Step::amount);
  return step == stairs.end() ? kNever : step->from;
}

}  // namespace drover
