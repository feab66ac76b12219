#include "storage/step_listing.hpp"

#include <algorithm>
#include <iterator>

#include "storage/expiry.hpp"
#include "tests/actors/fixture.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;

constexpr JobNumber kJob{7};

struct StoredSteps {
  TempFolder folder;
  Store store = Store::open(folder.path() / "store", Store::Access::read_write).value();
  BatchBuilder builder{{}, {}};
  int pages = 0;

  std::vector<StepView> list(bool may_see = true) {
    REQUIRE(store.commit(builder.close_batch()));
    std::vector<StepView> all;
    for (ListSteps query{{{JobNumber{6}}, {kJob}}}; !query.jobs.empty(); ++pages) {
      const StepPage page =
          list_steps(Reader(store.latest()), query, {}, [&](const JobDefinition& /*job*/) {
            return may_see;
          }).value();
      std::ranges::copy(page.steps, std::back_inserter(all));
      query.jobs.erase(query.jobs.begin(), query.jobs.begin() + page.jobs_answered);
      query.from = page.next;
    }
    return all;
  }
};

}  // namespace

TEST_CASE("each step is listed once with its end, whatever the order of its reports") {
  constexpr uint32_t kSteps = 5000;
  StoredSteps stored;
  stored.builder.restore({kJob, "ann"}, {.state = State::running, .attempts = 1});
  for (uint32_t number = 0; number < kSteps; ++number) {
    const StepRecord begun{.number = number, .name = std::string(200, 'x'), .started = kNoon};
    StepRecord ended = begun;
    ended.ended = kNoon + 1s;
    stored.builder.add(StepReport{{{kJob}, 1}, {begun, ended, begun}});
  }
  const std::vector<StepView> steps = stored.list();
  CHECK(stored.pages > 1);
  REQUIRE(steps.size() == kSteps);
  for (uint32_t number = 0; number < kSteps; ++number) {
    REQUIRE((steps[number].step.number == number && steps[number].step.ended));
  }
  CHECK(steps.front().attempt == AttemptId{{kJob}, 1});
  CHECK(stored.list(false).empty());
}

TEST_CASE("a step with no end ends with its attempt, and leaves the history with its job") {
  StoredSteps stored;
  stored.builder.restore(
      {kJob, "ann"},
      {.state = State::failed, .attempts = 1, .started = kNoon, .ended = kNoon + 1min});
  stored.builder.add(StepReport{{{kJob}, 1}, {{.started = kNoon}}});
  const StepRecord step = stored.list().at(0).step;
  CHECK(step.ended == kNoon + 1min);
  CHECK(step.reason == Reason::cancelled);

  expire(Reader(stored.store.latest()), stored.builder, {1h, kNoon}, kNoon + 2h, {});
  REQUIRE(stored.store.commit(stored.builder.close_batch()));
  CHECK_FALSE(stored.store.latest().scan(keys::Key(keys::Table::steps)).valid());
}

}  // namespace drover::test
