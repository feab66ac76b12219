#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/resources.hpp"

namespace drover {

/// The room on each node, in a tree of maxima, so that a search skips nodes that have too little.
class RoomIndex {
 public:
  void set(size_t node, const Resources& room);

  /// The lowest node, other than `except`, that has room for `wanted`.
  [[nodiscard]] std::optional<size_t> first_fit(const Resources& wanted,
                                                std::optional<size_t> except = {}) const;

 private:
  [[nodiscard]] size_t leaves() const { return tree_.size() / 2; }
  void grow();
  void update(size_t branch);

  /// A heap: the root is at 1, and the nodes are the second half.
  std::vector<Resources> tree_ = std::vector<Resources>(2);
};

}  // namespace drover
