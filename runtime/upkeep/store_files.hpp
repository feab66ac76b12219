#pragma once

#include "config/cluster_folder.hpp"

namespace drover::upkeep {

/// A private folder for work on copies, which goes with this object.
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

/// Keeps the server from starting.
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

/// The cluster's folder, if it has a store and this is its account.
Result<ClusterFolder> own_server_folder();

/// Copies a file or a folder, and syncs the copy.
Result<> copy_durably(const os::Path& from, const os::Path& to);

/// Copies the store as it is at one moment, whether or not its server runs.
Result<> copy_store(const ClusterFolder& folder, const os::Path& to);

/// Puts `fresh` in the store's place. Returns where the old one is now, if there was one.
Result<std::optional<os::Path>> replace_store(const ClusterFolder& folder, const os::Path& fresh,
                                              std::string_view why);

/// A backup's store, or a message that says what a backup is.
/// Fails if a server could not start from the keys and settings in a backup that has any.
Result<> check_beside_store(const os::Path& backup);

Result<os::Path> store_of_backup(const os::Path& backup);

}  // namespace drover::upkeep
