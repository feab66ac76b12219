#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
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

  void put(const keys::Key& key, std::string_view value = {}) { put(key.bytes(), value); }
  void put(std::string_view key, std::string_view value) { add(key, value); }
  void erase(const keys::Key& key) { erase(key.bytes()); }
  void erase(std::string_view key) { add(key, std::nullopt); }
  [[nodiscard]] Bytes size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_.count == 0; }

  /// Visits only the last change to each key, in the order of the keys. RocksDB takes in a sorted
  /// batch much faster.
  void for_each_in_order(const Visitor& visit) const;

 private:
  struct Change {
    const char* bytes = nullptr;  ///< The key, and then the value.
    uint32_t key_bytes = 0;
    uint32_t serial = 0;  ///< Of two changes to one key, the later has the higher.
    std::optional<uint32_t> value_bytes;

    [[nodiscard]] std::string_view key() const { return {bytes, key_bytes}; }
  };

  void add(std::string_view key, std::optional<std::string_view> value);

  /// It grows without moving what it holds, which may be hundreds of megabytes.
  std::unique_ptr<std::pmr::monotonic_buffer_resource> memory_ =
      std::make_unique<std::pmr::monotonic_buffer_resource>();
  Bytes size_;
  /// Sorting them does not change what the batch means.
  mutable std::map<char, std::vector<Change>> changes_by_table_;
};

}  // namespace drover
