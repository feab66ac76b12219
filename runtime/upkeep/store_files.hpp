#pragma once

#include "config/cluster_folder.hpp"

namespace drover::upkeep {

/// A private folder for work on copies of a store. The destructor removes it.
class WorkFolder {
 public:
  static Result<WorkFolder> create(const os::Path& parent);
  WorkFolder(WorkFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~WorkFolder();

  [[nodiscard]] os::Path operator/(std::string_view name) const { return path_ / name; }

 private:
  explicit WorkFolder(os::Path path) : path_(std::move(path)) {}

  os::Path path_;
};

/// Keeps the server from starting for as long as it exists.
class ServerLock {
 public:
  static Result<ServerLock> acquire(const ClusterFolder& folder);
  ServerLock(ServerLock&& other) noexcept
      : path_(std::exchange(other.path_, {})), lock_(std::move(other.lock_)) {}
  ~ServerLock();

 private:
  ServerLock(os::Path path, os::PidFile lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  os::Path path_;
  os::PidFile lock_;
};

/// Opens the cluster's folder. It must have a store, which must belong to the calling account.
Result<ClusterFolder> own_server_folder();

/// Copies a file or a folder, and syncs the copy.
Result<> copy_durably(const os::Path& from, const os::Path& to);

/// Copies the store as it is at one moment, whether or not its server runs.
Result<> copy_store(const ClusterFolder& folder, const os::Path& to);

/// Puts `fresh` in the store's place. If there was an old store, it is kept under a name with `why`
/// in it, and its path is returned.
Result<std::optional<os::Path>> replace_store(const ClusterFolder& folder, const os::Path& fresh,
                                              std::string_view why);

/// If the backup has keys and settings, this checks that a server could start from them.
Result<> check_beside_store(const os::Path& backup);

/// The path of a backup's store. If there is none, the error says what a backup is.
Result<os::Path> store_of_backup(const os::Path& backup);

}  // namespace drover::upkeep
