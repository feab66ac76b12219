#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory_resource>
#include <optional>
#include <string_view>
#include <vector>

#include "storage/keys.hpp"

namespace drover {

/// Changes that reach the disk together or not at all.
class Batch {
 public:
  /// The value is absent for an erasure.
  using Visitor = std::function<void(std::string_view key, std::optional<std::string_view> value)>;

  Batch() = default;
  Batch(Batch&&) = default;
  Batch& operator=(Batch&&) = default;

  void put(const keys::Key& key, std::string_view value = {}) { put(key.bytes(), value); }
  void put(std::string_view key, std::string_view value) { add(key, value); }
  void erase(const keys::Key& key) { erase(key.bytes()); }
  void erase(std::string_view key) { add(key, std::nullopt); }
  [[nodiscard]] Bytes size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_.count == 0; }

  /// Visits only the last change to each key, in the order of the keys. RocksDB takes in a sorted
  /// batch much faster.
  void for_each_in_order(const Visitor& visit) const;
  /// The same for one table. Threads may visit different tables at once.
  void for_each_in_order(keys::Table table, const Visitor& visit) const;
  /// The tables that the batch changes, starting with the one that has the most bytes in it.
  [[nodiscard]] std::vector<keys::Table> tables() const;

 private:
  struct Change {
    const char* bytes = nullptr;  ///< The key, and then the value.
    uint32_t key_bytes = 0;
    uint32_t serial = 0;  ///< Of two changes to one key, the later has the higher.
    std::optional<uint32_t> value_bytes;

    [[nodiscard]] std::string_view key() const { return {bytes, key_bytes}; }
  };

  struct TableChanges {
    /// It grows without moving what it holds, which may be hundreds of megabytes. Each table has
    /// its own, so that a visit reads memory in order.
    std::pmr::monotonic_buffer_resource memory;
    std::vector<Change> changes;
    Bytes size;
  };

  void add(std::string_view key, std::optional<std::string_view> value);

  Bytes size_;
  /// Sorting them does not change what the batch means.
  mutable std::map<keys::Table, TableChanges> changes_by_table_;
};

}  // namespace drover
