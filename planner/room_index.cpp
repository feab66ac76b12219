#include "planner/room_index.hpp"

#include <algorithm>
#include <bit>

namespace drover {

void RoomIndex::set(size_t node, const Resources& room) {
  while (node >= leaves()) {
    grow();
  }
  tree_[leaves() + node] = room;
  for (size_t branch = (leaves() + node) / 2; branch > 0; branch /= 2) {
    update(branch);
  }
}

std::optional<size_t> RoomIndex::first_fit(const Resources& wanted,
                                           std::optional<size_t> except) const {
  size_t at = 1;
  while (true) {
    if (wanted.fits_in(tree_[at])) {
      if (at < leaves()) {
        at *= 2;
        continue;
      }
      if (at - leaves() != except) {
        return at - leaves();
      }
    }
    // The most cores and the most memory may be on different nodes, so a branch can disappoint.
    at >>= static_cast<unsigned>(std::countr_one(at));
    if (at == 0) {
      return std::nullopt;
    }
    ++at;
  }
}

void RoomIndex::grow() {
  const std::vector<Resources> rooms(tree_.begin() + static_cast<ptrdiff_t>(leaves()), tree_.end());
  tree_.assign(tree_.size() * 2, {});
  std::ranges::copy(rooms, tree_.begin() + static_cast<ptrdiff_t>(leaves()));
  for (size_t branch = leaves() - 1; branch > 0; --branch) {
    update(branch);
  }
}

void RoomIndex::update(size_t branch) {
  const Resources& left = tree_[2 * branch];
  const Resources& right = tree_[(2 * branch) + 1];
  tree_[branch] = {std::max(left.cores, right.cores), std::max(left.memory, right.memory)};
}

}  // namespace drover
