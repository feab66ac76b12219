#include "storage/migration.hpp"

#include <stdexcept>

#include "storage/batch_builder.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {

using namespace std::chrono_literals;

TEST_CASE("a migration that is cut short after any batch counts each job once") {
  constexpr Time kEnd{std::chrono::days(20'000)};
  constexpr uint32_t kMembers = kMigrationBatch + 7;
  const TempFolder folder;
  Store store = Store::open(folder.path(), Store::Access::read_write).value();

  // Records are written as format 1 had them: with no daily sums, and no tally of kept files.
  BatchBuilder builder({.format = 1}, {});
  const JobStatus ran{.state = State::succeeded,
                      .attempts = 1,
                      .allocation = Allocation{.shares = {{.resources = {1}}}},
                      .started = kEnd - 1h,
                      .ended = kEnd,
                      .kept = {{1, "n1"}}};
  builder.restore({JobNumber{1}, "ann", kEnd - 2h}, ran);
  builder.restore({JobNumber{2}, "ann", kEnd - 2h},
                  {.state = State::succeeded, .ended = kEnd, .array = ArrayTally{}});
  for (MemberIndex index = 0; index < kMembers; ++index) {
    builder.batch().put(keys::status({JobNumber{2}, index}, true), to_record(ran));
  }
  const JobStatus held{.state = State::held, .is_held_by_user = true, .is_held_by_operator = true};
  builder.restore({JobNumber{3}, "ann", kEnd, {.hold = true}}, held);
  builder.restore({JobNumber{4}, "ann", kEnd}, held);
  REQUIRE(store.commit(builder.close_batch()));

  const Reader reader(store.latest());
  int starts = 0;
  for (; reader.meta().value().format != kStoreFormat; ++starts) {
    CHECK_THROWS(migrate(store, folder.path(), [](uint64_t done, uint64_t /*total*/) {
      if (done > 0) {
        throw std::runtime_error("killed");
      }
    }));
  }
  CHECK(starts == 4);

  const UsageTotals totals = sum_usage(reader, {}, kEnd + 24h).value().rows.at(0).totals;
  CHECK(totals.ended == kMembers + 1);
  CHECK(totals.core_hours == kMembers + 1);
  CHECK(reader.record({JobNumber{2}}).value().array.value().keeping_files == kMembers);
  CHECK(reader.record({JobNumber{3}}).value().holds() == HoldKinds{true, true});
  CHECK(reader.record({JobNumber{4}}).value().holds() == HoldKinds{false, true});
}

}  // namespace drover::test
