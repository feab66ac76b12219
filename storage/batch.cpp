#include "storage/batch.hpp"

#include <algorithm>
#include <ranges>

namespace drover {

void Batch::add(std::string_view key, std::optional<std::string_view> value) {
  const size_t size = key.size() + value.value_or("").size();
  auto* bytes = static_cast<char*>(memory_->allocate(size, 1));
  std::ranges::copy(value.value_or(""), std::ranges::copy(key, bytes).out);
  std::vector<Change>& changes = changes_by_table_[key.front()];
  changes.push_back({bytes, static_cast<uint32_t>(key.size()),
                     static_cast<uint32_t>(changes.size()),
                     value ? std::optional(static_cast<uint32_t>(value->size())) : std::nullopt});
  size_.count += size;
}

void Batch::for_each_in_order(const Visitor& visit) const {
  const auto is_before = [](const Change& one, const Change& other) {
    const int order = one.key().compare(other.key());
    return order < 0 || (order == 0 && one.serial < other.serial);
  };
  for (std::vector<Change>& changes : changes_by_table_ | std::views::values) {
    if (!std::ranges::is_sorted(changes, is_before)) {
      std::ranges::sort(changes, is_before);
    }
    for (auto next = changes.begin(); next != changes.end();) {
      const Change& change = *next++;
      if (next == changes.end() || next->key() != change.key()) {
        visit(change.key(), change.value_bytes
                                ? std::optional(std::string_view(change.bytes + change.key_bytes,
                                                                 *change.value_bytes))
                                : std::nullopt);
      }
    }
  }
}

}  // namespace drover
