#include "storage/expiry.hpp"

#include "tests/support/random.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;
using keys::Key;
using keys::Table;

constexpr Time kStart{std::chrono::days(20'000)};

struct History {
  TempFolder folder;
  Store store = Store::open(folder.path() / "store", Store::Access::read_write).value();
  BatchBuilder builder{{}, {}};

  void commit() { REQUIRE(store.commit(builder.close_batch())); }

  void add_ended(uint64_t job, Time ended, const std::optional<ArrayTally>& array = {}) {
    builder.restore({JobNumber{job}, "ann"},
                    {.state = State::failed, .ended = ended, .array = array});
  }

  /// Returns how many passes it took.
  int expire_at(Time now) {
    int passes = 0;
    for (Time due = now; due <= now; ++passes) {
      commit();
      due = expire(Reader(store.latest()), builder, {1h, kStart}, now, {});
    }
    commit();
    return passes;
  }

  [[nodiscard]] bool has_any(Table table) const { return store.latest().scan(Key(table)).valid(); }
};

}  // namespace

TEST_CASE("a pass goes back for a job whose end is reported late") {
  History history;
  history.add_ended(1, kStart + 10min);
  history.expire_at(kStart + 2h);
  history.add_ended(2, kStart);
  history.expire_at(kStart + 2h);
  CHECK_FALSE(history.has_any(Table::definitions));
  CHECK_FALSE(history.has_any(Table::by_state));
}

TEST_CASE("a job stays in the history until its kept files have been collected") {
  History history;
  JobStatus job{.state = State::failed, .ended = kStart, .kept = {{1, "n1"}}};
  history.builder.restore({JobNumber{1}, "ann"}, job);
  history.add_ended(2, kStart + 10min);
  history.expire_at(kStart + 2h);
  CHECK(Reader(history.store.latest()).definition(JobNumber{1}));

  job.kept.clear();
  history.builder.add(Commit{.changes = {{{JobNumber{1}}, State::failed, job}}});
  history.expire_at(kStart + 2h);
  CHECK_FALSE(history.has_any(Table::definitions));
}

TEST_CASE("a pass goes back for a parent once its last child has ended") {
  History history;
  const JobReferences child{.parents = {JobNumber{1}}};
  history.add_ended(1, kStart);
  history.add_ended(2, kStart + 10min);
  history.builder.retain("ann", child);
  history.expire_at(kStart + 2h);
  CHECK(Reader(history.store.latest()).definition(JobNumber{1}));
  CHECK_FALSE(Reader(history.store.latest()).definition(JobNumber{2}));

  history.builder.add(Commit{.who = {"ann"}, .released = child});
  history.expire_at(kStart + 2h);
  CHECK_FALSE(history.has_any(Table::definitions));
}

TEST_CASE("large arrays are erased whole, over several passes") {
  History history;
  for (const uint64_t array : {2, 1}) {
    history.add_ended(array, kStart - std::chrono::seconds(array), ArrayTally{});
    for (MemberIndex index = 0; index < 12'000; ++index) {
      history.builder.batch().put(keys::status({JobNumber{array}, index}, true));
    }
  }
  CHECK(history.expire_at(kStart + 2h) > 2);
  CHECK_FALSE(history.has_any(Table::ended_members));
  CHECK_FALSE(history.has_any(Table::by_end));
}

TEST_CASE("the last change to a key in a batch is the one that counts") {
  History history;
  Random random(1);
  std::map<std::string, std::string> expected;
  for (int change = 0; change < 2000; ++change) {
    const Key key = Key(Table::imports).add(static_cast<uint64_t>(random.between(0, 300)));
    if (random.between(0, 2) == 0) {
      history.builder.batch().erase(key);
      expected.erase(key.bytes());
    } else {
      history.builder.batch().put(key, expected[key.bytes()] = std::to_string(change));
    }
    if (change % 500 == 499) {
      history.commit();
    }
  }
  std::map<std::string, std::string> stored;
  for (Cursor cursor = history.store.latest().scan(Key(Table::imports)); cursor.valid();
       cursor.next()) {
    stored.emplace(cursor.key(), cursor.value());
  }
  CHECK(stored == expected);
}

}  // namespace drover::test
