#pragma once

#include <mutex>
#include <optional>

#include "config/cluster_folder.hpp"
#include "runtime/replication/actions.hpp"
#include "storage/store.hpp"

namespace drover::replication {

/// Makes a store the first copy of a replicated cluster, with no history.
Result<> start_first_copy(Store& store, const CopyId& id);

/// This server's store, with the id and the position that replication needs. One thread at a time
/// may change it, while another calls checkpoint().
class LocalCopy {
 public:
  explicit LocalCopy(ClusterFolder folder) : folder_(std::move(folder)) {}

  /// A missing store is no error, since a standby can fetch one.
  Result<> open();
  /// Absent if there is no store, or if it has never been a copy.
  [[nodiscard]] const std::optional<CopyState>& state() const { return state_; }
  [[nodiscard]] Store& store() { return store_.value(); }

  Result<> commit(Batch& batch, Position position);
  /// Writes the shared files that the batches have, and then commits them. Returns whether
  /// there were any such files.
  Result<bool> write(const WriteBatches& write);

  /// Where a copy is put together, on the store's own file system.
  [[nodiscard]] os::Path incoming() const { return folder_.store() / "incoming"; }
  /// Replaces the store with the one in incoming().
  Result<> install();
  /// Links the store's files into a new folder, and returns its path and the `accounting` setting.
  Result<std::pair<os::Path, std::optional<std::string>>> checkpoint();

 private:
  Result<> open_store();
  Result<> remove_files();

  ClusterFolder folder_;
  std::mutex mutex_;  ///< It keeps the store open during a checkpoint.
  std::optional<Store> store_;
  std::optional<CopyState> state_;
};

}  // namespace drover::replication
