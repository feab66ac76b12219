#include "core/model/node/free_resource_index.hpp"

#include <algorithm>
#include <bit>

namespace drover {

void FreeResourceIndex::set(size_t node, const Resources& room) {
  while (node >= leaves()) {
    grow();
  }
  cores_ = cores_ - of(node).cores + room.cores;
  tree_[leaves() + node] = room;
  for (size_t branch = (leaves() + node) / 2; branch > 0; branch /= 2) {
    update(branch);
  }
}

std::optional<size_t> FreeResourceIndex::first_fit(const Resources& wanted, size_t from) const {
  if (from >= leaves()) {
    return std::nullopt;
  }
  size_t at = from == 0 ? 1 : leaves() + from;
  while (true) {
    if (wanted.fits_in(tree_[at])) {
      if (at >= leaves()) {
        return at - leaves();
      }
      at *= 2;
      continue;
    }
    // Go up to the next branch on the right. A branch whose maxima were enough may still have no
    // node that fits, because the most cores and the most memory can be on different nodes.
    at >>= static_cast<unsigned>(std::countr_one(at));
    if (at == 0) {
      return std::nullopt;
    }
    ++at;
  }
}

void FreeResourceIndex::grow() {
  const std::vector<Resources> rooms(tree_.begin() + static_cast<ptrdiff_t>(leaves()), tree_.end());
  tree_.assign(tree_.size() * 2, {});
  std::ranges::copy(rooms, tree_.begin() + static_cast<ptrdiff_t>(leaves()));
  for (size_t branch = leaves() - 1; branch > 0; --branch) {
    update(branch);
  }
}

void FreeResourceIndex::update(size_t branch) {
  tree_[branch] = most_of(tree_[2 * branch], tree_[(2 * branch) + 1]);
}

}  // namespace drover
