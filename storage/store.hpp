#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/batch.hpp"
#include "storage/keys.hpp"

namespace rocksdb {
class DB;
class Env;
class Iterator;
class Slice;
class Snapshot;
}  // namespace rocksdb

namespace drover {

/// The batch in RocksDB's own encoding, for another server.
std::string to_bytes(const Batch& batch);
/// Reads what to_bytes() made. An empty text is an empty batch.
Result<> for_each_change(const std::string& bytes, const Batch::Visitor& visit);

/// Walks the keys that start with one prefix, in order. It has no position until it seeks.
class Cursor {
 public:
  Cursor(rocksdb::DB& db, const rocksdb::Snapshot* snapshot, const keys::Key& prefix);
  Cursor(Cursor&& other) noexcept;
  ~Cursor();

  void seek(std::string_view key);
  /// Like seek(), but cheaper when the key is the next one. Returns whether the key exists.
  bool advance_to(const keys::Key& key);
  /// Like advance_to(), but cheaper when the key is the previous one.
  bool retreat_to(const keys::Key& key);
  /// Goes to the last key that is not after this one.
  void seek_back(std::string_view key);
  void next();
  void previous();

  [[nodiscard]] bool valid() const;
  [[nodiscard]] std::string_view key() const;
  [[nodiscard]] std::string_view value() const;

 private:
  struct Bounds;

  [[nodiscard]] bool is_near(const keys::Key& key) const;
  std::unique_ptr<Bounds> bounds_;
  std::unique_ptr<rocksdb::Iterator> iterator_;
};

/// Reads the store: either as it was at one moment, or as it is at each call.
class View {
 public:
  [[nodiscard]] std::optional<std::string> get(const keys::Key& key) const;
  [[nodiscard]] Cursor cursor(const keys::Key& prefix) const;
  /// A cursor at the first key with this prefix.
  [[nodiscard]] Cursor scan(const keys::Key& prefix) const;

 private:
  friend class Store;
  View(rocksdb::DB& db, std::shared_ptr<const rocksdb::Snapshot> snapshot)
      : db_(&db), snapshot_(std::move(snapshot)) {}

  rocksdb::DB* db_;
  std::shared_ptr<const rocksdb::Snapshot> snapshot_;
};

/// The RocksDB database. Views must not outlive it. Read failures throw StoreDamaged.
class Store {
 public:
  enum class Access : uint8_t { read_only, read_write };

  /// A store of a newer format is refused without being touched. Tests pass `env` to replace the
  /// file system.
  static Result<Store> open(const std::filesystem::path& folder, Access access,
                            rocksdb::Env* env = nullptr);
  /// Opens a copy of a damaged store, skipping all that cannot be read. It changes the copy.
  static Result<Store> open_damaged(const std::filesystem::path& copy);

  explicit Store(std::unique_ptr<rocksdb::DB> db);
  Store(Store&& other) noexcept;
  ~Store();

  /// Returns once the batch is synced. After a failure the store must be opened again.
  Result<> commit(const Batch& batch);

  /// Makes a copy of the store as it is now in `folder`, which must be on the same file system. The
  /// two share their table files through hard links.
  [[nodiscard]] Result<> copy_to(const std::filesystem::path& folder) const;
  /// Reads every block of the store's table files.
  [[nodiscard]] Result<> verify_checksums() const;

  [[nodiscard]] View latest() const;
  [[nodiscard]] View snapshot() const;

 private:
  std::unique_ptr<rocksdb::DB> db_;
};

}  // namespace drover
