#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <random>
#include <utility>

namespace drover {

/// An ordered set in which each branch holds a summary of all the items under it, so that a search
/// can skip a whole branch. It is a treap: a search tree that random weights keep balanced.
///
/// `Summary::merge` must add another summary to one, and merging an empty summary must change
/// nothing.
template <class Item, class Summary>
class SummaryTree {  // NOLINT(bugprone-random-generator-seed): plans must repeat.
 public:
  /// One item, with the summary of itself (`own`) and of its subtree (`whole`). A branch keeps its
  /// address until it is erased.
  struct Branch {
    // The members are ordered for the cache: first those that a lookup reads, then those for a
    // search.
    std::array<std::unique_ptr<Branch>, 2> children;
    Item item;
    Branch* parent = nullptr;
    uint64_t weight = 0;
    Summary whole;
    Summary own;
  };

  [[nodiscard]] const Branch* root() const { return root_.get(); }

  /// The branch of an equal item, if there is one.
  Branch* find(const Item& item) { return link_to(item).first->get(); }

  /// The first branch whose item fails `is_before`. All the items that pass it must come first.
  template <class Test>
  Branch* first_after(const Test& is_before) {
    Branch* found = nullptr;
    for (Branch* branch = root_.get(); branch != nullptr;) {
      const bool goes_on = is_before(branch->item);
      found = goes_on ? found : branch;
      branch = branch->children.at(goes_on ? 1 : 0).get();
    }
    return found;
  }

  /// Returns the branch of an equal item, or else a new branch with an empty summary.
  Branch& insert(Item item) {
    const auto [link, parent] = link_to(item);
    if (*link) {
      return **link;
    }
    *link = std::make_unique<Branch>(
        Branch{.item = std::move(item), .parent = parent, .weight = weights_()});
    Branch& branch = **link;
    while (branch.parent != nullptr && branch.weight > branch.parent->weight) {
      raise(branch);
    }
    return branch;
  }

  void erase(Branch& branch) {
    set(branch, {});
    auto& [before, after] = branch.children;
    while (before || after) {
      raise(!after || (before && before->weight > after->weight) ? *before : *after);
    }
    owner_of(branch).reset();
  }

  static void set(Branch& branch, Summary summary) {
    branch.own = std::move(summary);
    sum_upwards(&branch);
  }

  /// Gives every item a new summary, in linear time.
  template <class Summarise>
  void set_all(const Summarise& summarise) {
    set_all(root_.get(), summarise);
  }

  /// Visits items in order, but none under a summary that `may_hold` rules out. Stops once `visit`
  /// returns false.
  template <class Test, class Visit>
  void scan(const Test& may_hold, const Visit& visit) const {
    scan(root_.get(), may_hold, visit);
  }

 private:
  using Link = std::unique_ptr<Branch>;

  std::pair<Link*, Branch*> link_to(const Item& item) {
    Link* link = &root_;
    Branch* parent = nullptr;
    while (*link) {
      const auto order = item <=> (*link)->item;
      if (std::is_eq(order)) {
        break;
      }
      parent = link->get();
      link = &parent->children.at(std::is_gt(order) ? 1 : 0);
    }
    return {link, parent};
  }

  static size_t side_of(const Branch& child) {
    return child.parent->children[1].get() == &child ? 1 : 0;
  }
  Link& owner_of(const Branch& branch) {
    return branch.parent == nullptr ? root_ : branch.parent->children.at(side_of(branch));
  }

  /// Rotates a branch above its parent.
  void raise(Branch& branch) {
    Branch& parent = *branch.parent;
    const size_t side = side_of(branch);
    Link& top = owner_of(parent);
    Link& inner = branch.children.at(1 - side);
    if (inner) {
      inner->parent = &parent;
    }
    parent.children.at(side).swap(inner);
    inner.swap(top);
    branch.parent = std::exchange(parent.parent, &branch);
    sum(parent);
    sum(branch);
  }

  static void sum(Branch& branch) {
    branch.whole = branch.own;
    for (const Link& child : branch.children) {
      if (child) {
        branch.whole.merge(child->whole);
      }
    }
  }

  static void sum_upwards(Branch* branch) {
    for (; branch != nullptr; branch = branch->parent) {
      const Summary was = branch->whole;
      sum(*branch);
      if (branch->whole == was) {
        return;
      }
    }
  }

  template <class Summarise>
  static void set_all(Branch* branch, const Summarise& summarise) {
    if (branch != nullptr) {
      set_all(branch->children[0].get(), summarise);
      set_all(branch->children[1].get(), summarise);
      branch->own = summarise(branch->item);
      sum(*branch);
    }
  }

  template <class Test, class Visit>
  static bool scan(const Branch* branch, const Test& may_hold, const Visit& visit) {
    return branch == nullptr || !may_hold(branch->whole) ||
           (scan(branch->children[0].get(), may_hold, visit) &&
            (!may_hold(branch->own) || visit(branch->item)) &&
            scan(branch->children[1].get(), may_hold, visit));
  }

  Link root_;
  std::minstd_rand weights_;
};

}  // namespace drover
