#include "tests/simulation/memory_disk.hpp"

#include <rocksdb/utilities/stackable_db.h>
#include <rocksdb/write_batch.h>

#include <ranges>

#include "core/base/assert.hpp"

namespace drover::test {
namespace {

using Records = std::map<std::string, std::string, std::less<>>;
using rocksdb::Slice;
using rocksdb::Status;

class RecordIterator final : public rocksdb::Iterator {
 public:
  RecordIterator(const Records& records, const Slice& first, const Slice& bound)
      : records_(&records), at_(records.end()), first_(first), bound_(bound) {}

  [[nodiscard]] bool Valid() const override {
    return at_ != records_->end() && at_->first >= first_.ToStringView() &&
           at_->first < bound_.ToStringView();
  }
  void Seek(const Slice& key) override { at_ = records_->lower_bound(key.ToStringView()); }
  void SeekForPrev(const Slice& key) override {
    at_ = records_->upper_bound(key.ToStringView());
    Prev();
  }
  void Next() override { ++at_; }
  void Prev() override { at_ = at_ == records_->begin() ? records_->end() : std::prev(at_); }
  [[nodiscard]] Slice key() const override { return at_->first; }
  [[nodiscard]] Slice value() const override { return at_->second; }
  [[nodiscard]] Status status() const override { return Status::OK(); }

  void SeekToFirst() override { unused(); }
  void SeekToLast() override { unused(); }

 private:
  /// The simulated work only ever scans from a key.
  static void unused() { DROVER_UNREACHABLE(); }

  const Records* records_;
  Records::const_iterator at_;
  Slice first_;
  Slice bound_;
};

}  // namespace

class MemoryDisk::Database final : public rocksdb::StackableDB,
                                   private rocksdb::WriteBatch::Handler {
 public:
  explicit Database(MemoryDisk& disk) : StackableDB(nullptr), disk_(&disk) {}

  using StackableDB::Delete;
  using StackableDB::Get;
  using StackableDB::NewIterator;
  using StackableDB::Put;

  [[nodiscard]] rocksdb::ColumnFamilyHandle* DefaultColumnFamily() const override {
    return nullptr;
  }

  Status Get(const rocksdb::ReadOptions& /*options*/, rocksdb::ColumnFamilyHandle* /*family*/,
             const Slice& key, rocksdb::PinnableSlice* value) override {
    const auto found = disk_->records_.find(key.ToStringView());
    if (found == disk_->records_.end()) {
      return Status::NotFound();
    }
    value->PinSelf(found->second);
    return Status::OK();
  }

  rocksdb::Iterator* NewIterator(const rocksdb::ReadOptions& options,
                                 rocksdb::ColumnFamilyHandle* /*family*/) override {
    return new RecordIterator(disk_->records_, *options.iterate_lower_bound,
                              *options.iterate_upper_bound);
  }

  // Nothing is written while a request is served, so the present records do for a snapshot.
  const rocksdb::Snapshot* GetSnapshot() override { return nullptr; }
  void ReleaseSnapshot(const rocksdb::Snapshot* /*snapshot*/) override {}

  Status Write(const rocksdb::WriteOptions& options, rocksdb::WriteBatch* batch) override {
    Status status = batch->Iterate(this);
    if (std::exchange(disk_->will_fail_, false)) {
      return Status::IOError("the power failed");
    }
    if (options.sync && !disk_->ignores_syncs_) {
      disk_->unsynced_.clear();
    }
    return status;
  }

 private:
  void Put(const Slice& key, const Slice& value) override {
    Delete(key);
    disk_->records_.emplace(key.ToString(), value.ToString());
  }

  void Delete(const Slice& key) override {
    auto old = disk_->records_.extract(key.ToString());
    disk_->unsynced_.emplace_back(key.ToString(),
                                  old ? std::optional(std::move(old.mapped())) : std::nullopt);
  }

  MemoryDisk* disk_;
};

Store MemoryDisk::open() { return Store(std::make_unique<Database>(*this)); }

void MemoryDisk::cut_power(bool keeps_unsynced) {
  will_fail_ = false;
  const auto unsynced = std::exchange(unsynced_, {});
  if (keeps_unsynced) {
    return;
  }
  for (const auto& [key, old] : unsynced | std::views::reverse) {
    records_.erase(key);
    if (old) {
      records_.emplace(key, *old);
    }
  }
}

}  // namespace drover::test
