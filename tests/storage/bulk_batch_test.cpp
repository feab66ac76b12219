#include <rocksdb/db.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <vector>

#include "storage/store.hpp"
#include "tests/support/power_cut.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

constexpr uint64_t kRecords = 100;

keys::Key key_of(uint64_t number) { return keys::definition(JobNumber{number}); }
keys::Key name_key() { return keys::named("bulk").add(JobNumber{1}); }

/// It is large enough to bypass the log, and has changes to three tables. It erases record 0, and
/// changes record 1 twice.
Batch bulk_batch() {
  Batch batch;
  batch.put(key_of(1), "overwritten");
  for (uint64_t number = kRecords; number > 0; --number) {
    batch.put(key_of(number), std::string(100'000, 'x'));
  }
  batch.erase(key_of(0));
  batch.put(name_key());
  batch.put(keys::status({JobNumber{1}}, false), "status");
  return batch;
}

bool put(Store& store, uint64_t number, std::string_view value) {
  Batch batch;
  batch.put(key_of(number), value);
  return store.commit(batch).has_value();
}

bool has_bulk_file(const std::filesystem::path& folder) {
  return std::ranges::any_of(std::filesystem::directory_iterator(folder), [](const auto& entry) {
    return entry.path().filename().native().starts_with("BULK");
  });
}

}  // namespace

TEST_CASE("a bulk commit survives a power cut whole or not at all, and in its order") {
  const Batch bulk = bulk_batch();
  bool is_all_committed = false;
  for (uint32_t writes = 0; !is_all_committed; ++writes) {
    CAPTURE(writes);
    const TempFolder folder;
    {
      Store store = Store::open(folder.path(), Store::Access::read_write).value();
      REQUIRE((put(store, 0, "earlier") && put(store, 1, "earlier")));
    }
    PowerCut power(writes);
    bool is_bulk_committed = false;
    if (auto store = Store::open(folder.path(), Store::Access::read_write, power.env())) {
      is_bulk_committed = store->commit(bulk).has_value();
      is_all_committed = is_bulk_committed && put(*store, 2, "later");
    }
    power.drop_unsynced(0.5);

    const Store store = Store::open(folder.path(), Store::Access::read_write).value();
    const View view = store.latest();
    const bool has_bulk = view.get(key_of(kRecords)).has_value();
    CHECK((has_bulk || !is_bulk_committed));
    CHECK(view.get(key_of(0)).has_value() == !has_bulk);
    CHECK(view.get(key_of(1)).value().front() == (has_bulk ? 'x' : 'e'));
    CHECK((!is_all_committed || view.get(key_of(2)) == "later"));
    CHECK(view.get(name_key()).has_value() == has_bulk);
    CHECK(view.get(keys::status({JobNumber{1}}, false)).has_value() == has_bulk);
    CHECK_FALSE(has_bulk_file(folder.path()));
  }
}

TEST_CASE("no file of a bulk commit is visible to a snapshot from before its end") {
  const TempFolder folder;
  rocksdb::Options options;
  options.create_if_missing = true;
  rocksdb::DB* db = nullptr;
  REQUIRE(rocksdb::DB::Open(options, folder.path(), &db).ok());
  Store store{std::unique_ptr<rocksdb::DB>(db)};
  const rocksdb::SequenceNumber before = db->GetLatestSequenceNumber();
  REQUIRE(store.commit(bulk_batch()));

  std::vector<rocksdb::LiveFileMetaData> files;
  db->GetLiveFilesMetaData(&files);
  CHECK(files.size() == 3);
  for (const rocksdb::LiveFileMetaData& file : files) {
    CHECK(file.smallest_seqno > before);
  }
}

TEST_CASE("a bulk commit does not write over a table that a crash left with a second name") {
  const TempFolder folder;
  const auto open = [&] { return Store::open(folder.path(), Store::Access::read_write).value(); };
  Batch first = bulk_batch();
  first.put(key_of(kRecords + 1), "kept");
  REQUIRE(open().commit(first));
  int links = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    if (entry.path().extension() == ".sst") {
      std::filesystem::create_hard_link(entry, folder.path() / ("BULK-" + std::to_string(links++)));
    }
  }
  REQUIRE(links > 1);

  REQUIRE(open().commit(bulk_batch()));
  const Store store = open();
  CHECK(store.verify_checksums());
  CHECK(store.latest().get(key_of(kRecords + 1)) == "kept");
  CHECK_FALSE(has_bulk_file(folder.path()));
}

}  // namespace drover::test
