#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/model/common/resources.hpp"

namespace drover {

/// The room on each node, in a tree of maxima, so that a search skips nodes that have too little.
class FreeResourceIndex {
 public:
  void set(size_t node, const Resources& room);

  [[nodiscard]] const Resources& of(size_t node) const { return tree_[leaves() + node]; }
  /// The lowest node, from `from` on, that has room for `wanted`.
  [[nodiscard]] std::optional<size_t> first_fit(const Resources& wanted, size_t from = 0) const;
  /// Over all nodes.
  [[nodiscard]] uint64_t cores() const { return cores_; }

 private:
  [[nodiscard]] size_t leaves() const { return tree_.size() / 2; }
  void grow();
  void update(size_t branch);

  /// A heap: the root is at 1, and the nodes are the second half.
  std::vector<Resources> tree_ = std::vector<Resources>(2);
  uint64_t cores_ = 0;
};

}  // namespace drover
