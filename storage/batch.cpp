#include "storage/batch.hpp"

#include <algorithm>
#include <ranges>

namespace drover {

void Batch::add(std::string_view key, std::optional<std::string_view> value) {
  const size_t size = key.size() + value.value_or("").size();
  auto& [memory, changes, table_size] = changes_by_table_[keys::Table{key.front()}];
  auto* bytes = static_cast<char*>(memory.allocate(size, 1));
  std::ranges::copy(value.value_or(""), std::ranges::copy(key, bytes).out);
  changes.push_back({bytes, static_cast<uint32_t>(key.size()),
                     static_cast<uint32_t>(changes.size()),
                     value ? std::optional(static_cast<uint32_t>(value->size())) : std::nullopt});
  table_size.count += size;
  size_.count += size;
}

std::vector<keys::Table> Batch::tables() const {
  const auto all = changes_by_table_ | std::views::keys;
  std::vector<keys::Table> tables(all.begin(), all.end());
  std::ranges::sort(tables, std::greater(),
                    [&](keys::Table table) { return changes_by_table_.at(table).size.count; });
  return tables;
}

void Batch::for_each_in_order(const Visitor& visit) const {
  for (const keys::Table table : changes_by_table_ | std::views::keys) {
    for_each_in_order(table, visit);
  }
}

void Batch::for_each_in_order(keys::Table table, const Visitor& visit) const {
  const auto is_before = [](const Change& one, const Change& other) {
    const int order = one.key().compare(other.key());
    return order < 0 || (order == 0 && one.serial < other.serial);
  };
  std::vector<Change>& changes = changes_by_table_.at(table).changes;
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

}  // namespace drover
