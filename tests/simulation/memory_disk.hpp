#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "storage/store.hpp"

namespace drover::test {

/// Stands in for RocksDB and the disk under it, a thousand times faster. As on a real disk, only a
/// synced write is sure to outlast a power cut.
class MemoryDisk {
 public:
  explicit MemoryDisk(bool ignores_syncs = false) : ignores_syncs_(ignores_syncs) {}

  /// The store must not outlive the disk.
  Store open();
  /// The next write reaches the cache, and then reports a failure.
  void fail_next_write() { will_fail_ = true; }
  void cut_power(bool keeps_unsynced);

 private:
  class Database;

  std::map<std::string, std::string, std::less<>> records_;
  /// The keys written since the last sync, each with the value that it had before.
  std::vector<std::pair<std::string, std::optional<std::string>>> unsynced_;
  bool will_fail_ = false;
  bool ignores_syncs_;
};

}  // namespace drover::test
