#include "storage/store.hpp"

#include <fcntl.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/snapshot.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/sst_partitioner.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/checkpoint.h>
#include <rocksdb/utilities/stackable_db.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <functional>
#include <future>
#include <thread>

#include "os/files.hpp"
#include "storage/log_tail.hpp"
#include "storage/records.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;

/// A batch this large is written as table files. Going through the log and the memtable would copy
/// it three more times, and would leave it for the next start to read again.
constexpr Bytes kBulkBatch = mebibytes(8);
/// The names of those files start with this until the database has taken them in.
constexpr std::string_view kBulkFile = "BULK";

void check_read(const rocksdb::Status& status) {
  if (!status.ok()) {
    throw StoreDamaged(status.ToString());
  }
}

/// RocksDB has no status code for an exhausted quota. It only quotes the system's message.
bool is_out_of_room(const rocksdb::Status& status) {
  return status.IsNoSpace() ||
         (status.IsIOError() && status.ToString().find(std::strerror(EDQUOT)) != std::string::npos);
}

tl::unexpected<Error> failure(std::string_view doing, const rocksdb::Status& status) {
  return fail(is_out_of_room(status) ? Fault::disk_full : Fault::system,
              "cannot {} the store: {}{}", doing, status.ToString(),
              status.IsCorruption() || status.IsPathNotFound() ? kRepairAdvice : "");
}

/// RocksDB's own logger aborts the process on its second write to a full disk. Failures reach the
/// server's log as statuses instead.
class NoLog final : public rocksdb::Logger {
 public:
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(rocksdb::InfoLogLevel /*level*/, const char* /*format*/,
            va_list /*arguments*/) override {}
};

/// Stops RocksDB from resuming after a failed write, which would go on from what is in memory. The
/// server recovers from the disk instead.
class NoResume final : public rocksdb::EventListener {
 public:
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* resumes) override {
    *resumes = false;
  }
};

std::optional<rocksdb::SequenceNumber> last_synced(const os::Fd& note) {
  rocksdb::SequenceNumber synced = 0;
  return ::pread(note.get(), &synced, sizeof synced, 0) == sizeof synced ? std::optional(synced)
                                                                         : std::nullopt;
}

/// RocksDB takes a damaged length near the end of its log for a torn write, and drops all that
/// follows. To detect that, this class notes the last synced sequence number in a file beside the
/// log. The file needs no sync of its own, because an outdated number is only ever too low.
class SyncTrackingDb final : public rocksdb::StackableDB {
 public:
  SyncTrackingDb(std::unique_ptr<rocksdb::DB> db, os::Fd note)
      : StackableDB(db.release()), note_(std::move(note)) {}

  [[nodiscard]] bool is_whole() const {
    return last_synced(note_).value_or(0) <= GetLatestSequenceNumber();
  }

  rocksdb::Status Write(const rocksdb::WriteOptions& options, rocksdb::WriteBatch* batch) override {
    rocksdb::Status status = StackableDB::Write(options, batch);
    if (const rocksdb::SequenceNumber synced = GetLatestSequenceNumber(); status.ok()) {
      std::ignore = ::pwrite(note_.get(), &synced, sizeof synced, 0);
    }
    return status;
  }

 private:
  os::Fd note_;
};

rocksdb::Options options_for(rocksdb::Env* env) {
  rocksdb::BlockBasedTableOptions tables;
  // Builds with different releases of RocksDB must be able to open each other's stores.
  tables.format_version = 5;
  tables.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  tables.block_cache = rocksdb::NewLRUCache(mebibytes(64).count);
  // These settings favour reads of a single record, which most reads are.
  tables.block_restart_interval = 4;
  tables.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;

  rocksdb::Options options;
  options.env = env == nullptr ? rocksdb::Env::Default() : env;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  options.create_if_missing = true;
  options.compression = rocksdb::kLZ4Compression;
  options.write_buffer_size = mebibytes(32).count;
  // Each table's keys mostly ascend, so an insert starts from that table's last one.
  options.memtable_insert_with_hint_prefix_extractor.reset(rocksdb::NewFixedPrefixTransform(2));
  // Each table gets files of its own, so one that only grows is not rewritten along with those that
  // change all the time.
  options.sst_partitioner_factory = rocksdb::NewSstPartitionerFixedPrefixFactory(1);
  // Each compaction of the flushed files rewrites all of the first level, so that is kept small.
  options.max_bytes_for_level_base = mebibytes(32).count;
  options.target_file_size_base = mebibytes(16).count;
  options.allow_concurrent_memtable_write = false;
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  // A torn last write was never acknowledged. Damage anywhere else must stop the server, where the
  // default would silently drop everything after it.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.avoid_flush_during_recovery = true;
  // Space claimed ahead of need would make a disk look full long before it is.
  options.allow_fallocate = false;
  options.listeners.push_back(std::make_shared<NoResume>());
  options.info_log = std::make_shared<NoLog>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

rocksdb::Status open_database(const rocksdb::Options& options, const fs::path& folder,
                              Store::Access access, rocksdb::DB** db) {
  return access == Store::Access::read_write ? rocksdb::DB::Open(options, folder, db)
                                             : rocksdb::DB::OpenForReadOnly(options, folder, db);
}

/// Options that read the log up to its first damage. That part is moved into tables, so that the
/// damage is gone before any commit can follow it.
rocksdb::Options options_to_drop_tail(rocksdb::Env* env) {
  rocksdb::Options options = options_for(env);
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
  options.avoid_flush_during_recovery = false;
  return options;
}

/// A power cut can leave the last commit at its full length, but with zeros or old data in it. Each
/// commit is synced and noted before the next is written. So a damaged commit that is neither noted
/// nor followed by another was still being written, and is safe to drop.
bool is_only_unsynced_commit_damaged(const fs::path& folder, rocksdb::Env* env) {
  const auto synced = last_synced(os::try_open(folder / "SYNCED", O_RDONLY));
  rocksdb::DB* opened = nullptr;
  if (!synced ||
      !open_database(options_to_drop_tail(env), folder, Store::Access::read_only, &opened).ok()) {
    return false;
  }
  const std::unique_ptr<rocksdb::DB> db(opened);
  const rocksdb::SequenceNumber intact = db->GetLatestSequenceNumber();
  return *synced <= intact && !has_commit_after(folder, intact + 1).value_or(true);
}

/// Opening a database changes it, so the format is also kept where it can be read first.
Result<> check_format(const fs::path& folder) {
  const fs::path file = folder / "FORMAT";
  uint32_t format = 0;
  if (std::ifstream(file) >> format) {
    if (format > kStoreFormat) {
      return fail(Fault::unsupported,
                  "the store in {} has format {}, and this release reads up to {}; use the release "
                  "that wrote it, or a later one",
                  folder.string(), format, kStoreFormat);
    }
    return {};
  }
  rocksdb::Env* env = rocksdb::Env::Default();
  rocksdb::Status status = env->CreateDirIfMissing(folder);
  if (status.ok()) {
    status = rocksdb::WriteStringToFile(env, fmt::format("{}\n", kStoreFormat), file, true);
  }
  return status.ok() ? Result<>{} : failure("create", status);
}

rocksdb::WriteBatch write_batch_of(const Batch& batch) {
  rocksdb::WriteBatch changes(batch.size().count + (batch.size().count / 4));
  batch.for_each_in_order([&](std::string_view key, std::optional<std::string_view> value) {
    // A batch with no size limit accepts every change, so the status carries nothing.
    (value ? changes.Put(key, *value) : changes.Delete(key)).PermitUncheckedError();
  });
  return changes;
}

class ChangeReader final : public rocksdb::WriteBatch::Handler {
 public:
  explicit ChangeReader(const Batch::Visitor& visit) : visit_(&visit) {}

  void Put(const rocksdb::Slice& key, const rocksdb::Slice& value) override {
    (*visit_)(key.ToStringView(), value.ToStringView());
  }
  void Delete(const rocksdb::Slice& key) override { (*visit_)(key.ToStringView(), std::nullopt); }

 private:
  const Batch::Visitor* visit_;
};

rocksdb::Status write_to_log(rocksdb::DB& db, const Batch& batch) {
  rocksdb::WriteBatch changes = write_batch_of(batch);
  rocksdb::WriteOptions options;
  options.sync = true;
  return db.Write(options, &changes);
}

/// Calls `work` with each number below `count`, starting them in order, on up to one thread for
/// each core.
void run_in_parallel(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    for (size_t number = next++; number < count; number = next++) {
      work(number);
    }
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min<size_t>(count, std::thread::hardware_concurrency())) {
    // If no thread can be started, the work is left to this one.
    others.push_back(std::async(std::launch::async | std::launch::deferred, take_turns));
  }
  take_turns();
  std::ranges::for_each(others, &std::future<void>::get);
}

rocksdb::Status write_table(const rocksdb::Options& options, const Batch& batch, keys::Table table,
                            const std::string& path) {
  rocksdb::SstFileWriter file(rocksdb::EnvOptions(), options);
  rocksdb::Status status = file.Open(path);
  batch.for_each_in_order(table, [&](std::string_view key, std::optional<std::string_view> value) {
    if (status.ok()) {
      status = value ? file.Put(key, *value) : file.Delete(key);
    }
  });
  return status.ok() ? file.Finish() : status;
}

/// Each table gets a file of its own, so the files do not overlap, and threads can write them at
/// once. The database takes them all in with one change to its manifest.
rocksdb::Status write_as_tables(rocksdb::DB& db, const Batch& batch) {
  const rocksdb::Options options = db.GetOptions();
  const std::vector<keys::Table> tables = batch.tables();
  std::vector<std::string> paths;
  paths.reserve(tables.size());
  for (size_t i = 0; i < tables.size(); ++i) {
    paths.push_back(fs::path(db.GetName()) / fmt::format("{}-{}", kBulkFile, i));
  }
  std::vector<rocksdb::Status> statuses(tables.size());
  run_in_parallel(tables.size(), [&](size_t i) {
    statuses[i] = write_table(options, batch, tables[i], paths[i]);
  });
  if (const auto failed = std::ranges::find_if_not(statuses, &rocksdb::Status::ok);
      failed != statuses.end()) {
    return *failed;
  }
  // Unless a snapshot exists, a file that overlaps no key gets sequence number 0. A snapshot that
  // was taken during the call would then see that file, and not the others.
  const rocksdb::ManagedSnapshot before(&db);
  rocksdb::IngestExternalFileOptions ingestion;
  ingestion.move_files = true;
  return db.IngestExternalFile(paths, ingestion);
}

/// After a crash such a file may be a second name of a live table, which must not be written over.
rocksdb::Status remove_bulk_files(rocksdb::DB& db) {
  std::vector<std::string> names;
  rocksdb::Status status = db.GetEnv()->GetChildren(db.GetName(), &names);
  for (const std::string& name : names) {
    if (status.ok() && name.starts_with(kBulkFile)) {
      status = db.GetEnv()->DeleteFile(fs::path(db.GetName()) / name);
    }
  }
  return status;
}

}  // namespace

std::string to_bytes(const Batch& batch) { return write_batch_of(batch).Data(); }

Result<> for_each_change(const std::string& bytes, const Batch::Visitor& visit) {
  ChangeReader reader(visit);
  const rocksdb::Status status =
      bytes.empty() ? rocksdb::Status::OK() : rocksdb::WriteBatch(bytes).Iterate(&reader);
  return status.ok() ? Result<>{} : failure("write to", status);
}

/// A prefix, and the first key past it. RocksDB keeps pointers to both.
struct Cursor::Bounds {
  explicit Bounds(const std::string& prefix) : first(prefix), past(prefix), lower(first) {
    while (past.back() == '\xFF') {
      past.pop_back();
    }
    past.back() = static_cast<char>(static_cast<unsigned char>(past.back()) + 1);
    upper = past;
  }

  std::string first;
  std::string past;
  rocksdb::Slice lower;
  rocksdb::Slice upper;
};

Cursor::Cursor(rocksdb::DB& db, const rocksdb::Snapshot* snapshot, const keys::Key& prefix)
    : bounds_(std::make_unique<Bounds>(prefix.bytes())) {
  rocksdb::ReadOptions options;
  options.snapshot = snapshot;
  options.iterate_lower_bound = &bounds_->lower;
  options.iterate_upper_bound = &bounds_->upper;
  options.fill_cache = false;
  iterator_.reset(db.NewIterator(options));
}

Cursor::Cursor(Cursor&& other) noexcept = default;
Cursor::~Cursor() = default;

void Cursor::seek(std::string_view key) { iterator_->Seek(key); }
void Cursor::seek_back(std::string_view key) { iterator_->SeekForPrev(key); }
void Cursor::previous() { iterator_->Prev(); }
void Cursor::next() { iterator_->Next(); }
std::string_view Cursor::key() const { return iterator_->key().ToStringView(); }
std::string_view Cursor::value() const { return iterator_->value().ToStringView(); }

// A step is cheaper than a seek, but it visits every erased key on its way, of which there may be
// very many between two keys that are far apart.
bool Cursor::is_near(const keys::Key& key) const {
  constexpr uint64_t kNear = 16;
  if (!valid() || this->key() == key.bytes()) {
    return false;
  }
  const uint64_t here = keys::last_number(this->key());
  const uint64_t there = keys::last_number(key.bytes());
  return std::max(here, there) - std::min(here, there) <= kNear;
}

bool Cursor::advance_to(const keys::Key& key) {
  const auto is_there = [&] { return valid() && this->key() == key.bytes(); };
  if (is_near(key)) {
    next();
  }
  if (!is_there()) {
    seek(key.bytes());
  }
  return is_there();
}

bool Cursor::retreat_to(const keys::Key& key) {
  const auto is_there = [&] { return valid() && this->key() == key.bytes(); };
  if (is_near(key)) {
    previous();
  }
  if (!is_there()) {
    seek_back(key.bytes());
  }
  return is_there();
}

bool Cursor::valid() const {
  if (!iterator_->Valid()) {
    check_read(iterator_->status());
  }
  return iterator_->Valid();
}

std::optional<std::string> View::get(const keys::Key& key) const {
  rocksdb::ReadOptions options;
  options.snapshot = snapshot_.get();
  std::string value;
  const rocksdb::Status status = db_->Get(options, key.bytes(), &value);
  if (status.IsNotFound()) {
    return std::nullopt;
  }
  check_read(status);
  return value;
}

Cursor View::cursor(const keys::Key& prefix) const { return {*db_, snapshot_.get(), prefix}; }

Cursor View::scan(const keys::Key& prefix) const {
  Cursor first = cursor(prefix);
  first.seek(prefix.bytes());
  return first;
}

Store::Store(std::unique_ptr<rocksdb::DB> db) : db_(std::move(db)) {}
Store::Store(Store&& other) noexcept = default;
Store::~Store() = default;

Result<Store> Store::open(const fs::path& folder, Access access, rocksdb::Env* env) {
  DROVER_CHECK(check_format(folder));
  rocksdb::DB* db = nullptr;
  rocksdb::Status status = open_database(options_for(env), folder, access, &db);
  if (status.IsCorruption() && is_only_unsynced_commit_damaged(folder, env)) {
    status = open_database(options_to_drop_tail(env), folder, access, &db);
  }
  if (!status.ok()) {
    return failure("open", status);
  }
  auto tracked = std::make_unique<SyncTrackingDb>(
      std::unique_ptr<rocksdb::DB>(db),
      os::open(folder / "SYNCED", O_RDWR | O_CREAT).value_or(os::Fd()));
  if (!tracked->is_whole()) {
    return failure("open",
                   rocksdb::Status::Corruption("its log ends before commits that were synced"));
  }
  status = access == Store::Access::read_write ? remove_bulk_files(*tracked) : status;
  return status.ok() ? Result<Store>(Store(std::move(tracked))) : failure("open", status);
}

Result<Store> Store::open_damaged(const fs::path& copy) {
  DROVER_CHECK(check_format(copy));
  rocksdb::Options options = options_for(nullptr);
  options.create_if_missing = false;
  options.paranoid_checks = false;
  options.disable_auto_compactions = true;
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;
  rocksdb::DB* db = nullptr;
  rocksdb::Status status = rocksdb::DB::Open(options, copy, &db);
  // RocksDB's repair is the last resort, since it drops the whole of any table that has a bad
  // block.
  if (!status.ok() && rocksdb::RepairDB(copy, options).ok()) {
    status = rocksdb::DB::Open(options, copy, &db);
  }
  return status.ok() ? Result<Store>(Store(std::unique_ptr<rocksdb::DB>(db)))
                     : failure("read", status);
}

Result<> Store::commit(const Batch& batch) {
  const rocksdb::Status status =
      batch.size() < kBulkBatch ? write_to_log(*db_, batch) : write_as_tables(*db_, batch);
  return status.ok() ? Result<>{} : failure("write to", status);
}

Result<> Store::copy_to(const fs::path& folder) const {
  rocksdb::Checkpoint* made = nullptr;
  rocksdb::Status status = rocksdb::Checkpoint::Create(db_.get(), &made);
  const std::unique_ptr<rocksdb::Checkpoint> checkpoint(made);
  rocksdb::SequenceNumber synced = 0;
  if (status.ok()) {
    status = checkpoint->CreateCheckpoint(folder, 0, &synced);
  }
  if (!status.ok()) {
    return failure("copy", status);
  }
  const auto note = std::bit_cast<std::array<char, sizeof synced>>(synced);
  DROVER_CHECK(os::replace_file(folder / "SYNCED", {note.data(), note.size()}));
  return check_format(folder);
}

Result<> Store::verify_checksums() const {
  const rocksdb::Status status = db_->VerifyChecksum();
  return status.ok() ? Result<>{} : failure("read", status);
}

View Store::latest() const { return {*db_, nullptr}; }

View Store::snapshot() const {
  const auto release = [db = db_.get()](const rocksdb::Snapshot* taken) {
    db->ReleaseSnapshot(taken);
  };
  return {*db_, {db_->GetSnapshot(), release}};
}

}  // namespace drover
