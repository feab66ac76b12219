// The indexes must find exactly the jobs that a test of every job would.

#include "storage/selection.hpp"

#include <map>

#include "storage/batch_builder.hpp"
#include "storage/listing.hpp"
#include "tests/support/random.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;

constexpr Time kFirstEnd{std::chrono::days(20'000)};
constexpr std::array kWords = {"a", "ab", "abc", "b"};

/// A store of random jobs, and a plain copy of them.
struct RandomJobs {
  explicit RandomJobs(uint64_t seed) : random(seed) {}

  std::string word() { return *random.pick(kWords); }
  Time moment() { return kFirstEnd + std::chrono::seconds(random.between(0, 100)); }

  JobStatus status(bool is_array) {
    JobStatus made{.state = *random.pick(kStates)};
    if (is_array) {
      ArrayTally& tally = made.array.emplace();
      ++tally.touched[made.state];
      const State other = *random.pick(kStates);
      tally.touched[other] += has_ended(made.state) && !has_ended(other) ? 0 : 1;
    }
    made.ended = has_ended(made.state) ? std::optional(moment()) : std::nullopt;
    return made;
  }

  void add(uint64_t number) {
    const JobDefinition job{JobNumber{number}, word(), {}, {.name = word(), .queue = word()}};
    const JobView& added = jobs[job.number] = {{job.number}, job, status(random.one_in(3))};
    builder.restore(job, added.status);
  }

  /// Gives a live job a new status, and sometimes a new name and queue.
  void change(JobView& job) {
    const JobStatus before = std::exchange(job.status, status(job.status.array.has_value()));
    JobDefinition& definition = job.definition;
    Commit commit{.changes = {{job.id, before.state, job.status}},
                  .count_change = job.status.state_counts() -= before.state_counts()};
    if (random.one_in(2)) {
      const Credentials was = definition.spec.credentials(definition.owner);
      const std::string old_name = std::exchange(definition.spec.name, word());
      definition.spec.queue = word();
      commit.redefined = {.job = definition, .was = was, .old_name = old_name};
    }
    commit.who = definition.spec.credentials(definition.owner);
    builder.add(commit);
  }

  ListJobs query() {
    const auto maybe = [&](auto value) {
      return random.one_in(3) ? std::optional(value) : std::nullopt;
    };
    return {.user = maybe(word()),
            .queue = maybe(word()),
            .state = maybe(*random.pick(kStates)),
            .ended_since = random.one_in(3) ? maybe(Time{}) : moment(),
            .is_newest_first = random.one_in(2),
            .most = maybe(random.between(1, 50)),
            .states =
                maybe(StateSet{*random.pick(kStates), *random.pick(kStates)}).value_or(kAllStates),
            .names = maybe(std::vector{word(), word()}).value_or(std::vector<std::string>{}),
            .name_start = maybe(word()).value_or("")};
  }

  [[nodiscard]] std::vector<JobId> expected(const ListJobs& query) const {
    std::vector<JobId> ids;
    for (const auto& [number, job] : jobs) {
      if (is_selected(job.definition, job.status, query) &&
          (!job.status.ended || (query.ended_since && job.status.ended >= query.ended_since))) {
        ids.push_back(job.id);
      }
    }
    if (query.is_newest_first) {
      std::ranges::reverse(ids);
    }
    return ids;
  }

  [[nodiscard]] std::vector<JobId> listed(ListJobs query) const {
    std::vector<JobId> ids;
    for (std::optional<JobNumber> next = JobNumber{}; next;) {
      query.from = *next;
      const JobPage page = list_jobs(Reader(store.snapshot()), query, {}).value();
      std::ranges::transform(page.jobs, std::back_inserter(ids), &JobRow::id);
      next = page.next;
    }
    return ids;
  }

  Random random;
  TempFolder folder;
  Store store = Store::open(folder.path() / "store", Store::Access::read_write).value();
  BatchBuilder builder{{}, {}};
  std::map<JobNumber, JobView> jobs;
};

}  // namespace

TEST_CASE("a listing has exactly the selected jobs after any changes") {
  const uint64_t seed = GENERATE(range(0, 10));
  CAPTURE(seed);
  RandomJobs world(seed);
  for (uint64_t number = 1; number <= 300; ++number) {
    world.add(number);
    if (JobView& job = world.random.pick(world.jobs)->second; !has_ended(job.status.state)) {
      world.change(job);
    }
  }
  REQUIRE(world.store.commit(world.builder.close_batch()));
  for (int round = 0; round < 200; ++round) {
    const ListJobs query = world.query();
    REQUIRE(world.listed(query) == world.expected(query));
  }
}

TEST_CASE("a listing has exactly the selected jobs when too many are recent to sort") {
  RandomJobs world(1);
  for (uint64_t number = 1; number <= 40'000; ++number) {
    world.add(number);
  }
  // The latest ends are all at one end of the numbers, behind many that are not recent.
  for (uint64_t number = 40'001; number <= 46'000; ++number) {
    const JobDefinition job{JobNumber{number}, "a", {}, {.name = "abcd", .queue = "a"}};
    world.jobs[job.number] = {{job.number}, job, {.state = State::failed, .ended = kFirstEnd + 1h}};
    world.builder.restore(job, world.jobs[job.number].status);
  }
  REQUIRE(world.store.commit(world.builder.close_batch()));
  const ListJobs query{.ended_since = kFirstEnd + GENERATE(30s, 1800s),
                       .is_newest_first = GENERATE(false, true),
                       .states = kEndedStates,
                       .name_start = "ab"};
  CHECK(world.listed(query) == world.expected(query));
}

}  // namespace drover::test
