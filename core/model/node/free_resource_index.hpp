#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/model/common/resources.hpp"

namespace drover {

/// The free resources of each node. They are kept in a tree in which each branch has the maxima of
/// the nodes below it, so that a search can skip all the nodes of a branch that has too little.
class FreeResourceIndex {
 public:
  void set(size_t node, const Resources& room);

  [[nodiscard]] const Resources& of(size_t node) const { return tree_[leaves() + node]; }
  /// Returns the first node at or after `from` that has room for `wanted`.
  [[nodiscard]] std::optional<size_t> first_fit(const Resources& wanted, size_t from = 0) const;
  /// The free cores of all nodes together.
  [[nodiscard]] uint64_t cores() const { return cores_; }

 private:
  [[nodiscard]] size_t leaves() const { return tree_.size() / 2; }
  void grow();
  void update(size_t branch);

  /// The tree is laid out like a binary heap. The root is at 1, and the second half holds the
  /// nodes.
  std::vector<Resources> tree_ = std::vector<Resources>(2);
  uint64_t cores_ = 0;
};

}  // namespace drover
