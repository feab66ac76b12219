#include "storage/store.hpp"
#include "tests/support/power_cut.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

constexpr uint64_t kRecords = 100;

keys::Key key_of(uint64_t number) { return keys::definition(JobNumber{number}); }

/// It is large enough to bypass the log. It erases record 0, and changes record 1 twice.
Batch bulk_batch() {
  Batch batch;
  batch.put(key_of(1), "overwritten");
  for (uint64_t number = kRecords; number > 0; --number) {
    batch.put(key_of(number), std::string(100'000, 'x'));
  }
  batch.erase(key_of(0));
  return batch;
}

bool put(Store& store, uint64_t number, std::string_view value) {
  Batch batch;
  batch.put(key_of(number), value);
  return store.commit(batch).has_value();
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
    CHECK_FALSE(std::filesystem::exists(folder.path() / "BULK"));
  }
}

}  // namespace drover::test
