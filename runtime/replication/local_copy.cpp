#include "runtime/replication/local_copy.hpp"

#include <filesystem>
#include <utility>

#include "core/protocol/codec/wire_impl.hpp"
#include "runtime/replication/shared_files.hpp"
#include "storage/records.hpp"
#include "transport/crypto.hpp"

namespace drover::replication {
namespace {

namespace fs = std::filesystem;

/// RocksDB finds all its other files through this one. Without it there is no store.
constexpr std::string_view kCurrent = "CURRENT";

keys::Key state_key() { return keys::Key(keys::Table::copy); }

std::optional<CopyState> state_of(const Store& store) {
  const std::optional<std::string> record = store.latest().get(state_key());
  return record ? std::optional(from_record<CopyState>(*record)) : std::nullopt;
}

Result<> give_new_id(const os::Path& folder) {
  DROVER_TRY(Store store, Store::open(folder, Store::Access::read_write));
  Batch batch;
  batch.put(state_key(),
            to_record(CopyState{random_id<CopyId>(), state_of(store).value().position}));
  return store.commit(batch);
}

}  // namespace

Result<> start_first_copy(Store& store, const CopyId& id) {
  Batch batch;
  for (Cursor file = store.latest().scan(keys::Key(keys::Table::files)); file.valid();
       file.next()) {
    batch.erase(file.key());
  }
  batch.put(state_key(), to_record(CopyState{id}));
  return store.commit(batch);
}

Result<> LocalCopy::open() {
  const std::scoped_lock lock(mutex_);
  std::error_code ignored;
  fs::remove_all(incoming(), ignored);
  return fs::exists(folder_.store() / kCurrent) ? open_store() : Result<>{};
}

Result<> LocalCopy::open_store() {
  DROVER_TRY(Store store, Store::open(folder_.store(), Store::Access::read_write));
  state_ = state_of(store);
  store_.emplace(std::move(store));
  return {};
}

Result<> LocalCopy::commit(Batch& batch, Position position) {
  state_.value().position = position;
  batch.put(state_key(), to_record(*state_));
  return store().commit(batch);
}

Result<bool> LocalCopy::write(const WriteBatches& write) {
  Batch merged;
  bool has_files = false;
  for (const std::shared_ptr<const std::string>& bytes : write.batches) {
    // The files are written for each batch, because a merge would keep only the last records of
    // accounting. They come first, so that after a crash the batch is sent again.
    Batch files;
    DROVER_CHECK(for_each_change(*bytes, [&](std::string_view key, auto value) {
      value ? merged.put(key, *value) : merged.erase(key);
      if (key.starts_with(static_cast<char>(keys::Table::files))) {
        files.put(key, value.value());
      }
    }));
    DROVER_CHECK(write_files(folder_, files));
    has_files = has_files || !files.empty();
  }
  return commit(merged, write.position).map([&] { return has_files; });
}

Result<> LocalCopy::remove_files() {
  fs::remove(folder_.store() / kCurrent);
  DROVER_CHECK(os::sync_folder(folder_.store()));
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_.store())) {
    if (entry.is_regular_file()) {
      fs::remove(entry);
    }
  }
  return {};
}

// The files are moved one by one, since the store's folder may be a mount point. A crash on the way
// leaves no store, and the standby then fetches another.
Result<> LocalCopy::install() try {
  DROVER_CHECK(give_new_id(incoming()));
  const std::scoped_lock lock(mutex_);
  store_.reset();
  state_.reset();
  DROVER_CHECK(remove_files());
  for (const fs::directory_entry& entry : fs::directory_iterator(incoming())) {
    if (entry.path().filename() != kCurrent) {
      fs::rename(entry, folder_.store() / entry.path().filename());
    }
  }
  DROVER_CHECK(os::sync_folder(folder_.store()));
  fs::rename(incoming() / kCurrent, folder_.store() / kCurrent);
  DROVER_CHECK(os::sync_folder(folder_.store()));
  fs::remove(incoming());
  DROVER_CHECK(open_store());
  return restore_files(folder_, store().latest());
} catch (const fs::filesystem_error& error) {
  return os::failure("replace", folder_.store().native(), error.code().value());
}

Result<std::pair<os::Path, std::optional<std::string>>> LocalCopy::checkpoint() {
  const std::scoped_lock lock(mutex_);
  if (!store_) {
    return fail(Fault::wrong_state, "this server has no copy of the store yet");
  }
  const os::Path outgoing = folder_.store() / "outgoing";
  std::error_code ignored;  // If this fails, so does the copy, and it says why.
  fs::remove_all(outgoing, ignored);
  DROVER_CHECK(store_->copy_to(outgoing));
  DROVER_TRY(std::optional<std::string> accounting, accounting_setting(folder_, store_->latest()));
  return std::pair(outgoing, std::move(accounting));
}

}  // namespace drover::replication
