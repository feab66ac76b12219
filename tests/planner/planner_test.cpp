#include "planner/planner.hpp"

#include <algorithm>
#include <catch2/catch.hpp>

#include "tests/support/random.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;
using Placement = std::pair<uint64_t, std::string>;
using Placements = std::vector<Placement>;

Demand demand(uint64_t job, uint32_t cores, std::optional<Duration> time_limit) {
  return {JobNumber{job}, "batch", {cores}, time_limit, 0, 1};
}

Placements placements(const std::vector<Planner::Start>& starts) {
  Placements placed;
  for (const Planner::Start& start : starts) {
    placed.emplace_back(value_of(start.job), start.allocation.shares.at(0).node);
  }
  return placed;
}

Planner with_one_node(uint32_t cores, QueueConfig queue = {.name = "batch"}) {
  Planner planner({std::move(queue)}, Epoch{1});
  planner.update({.node = "a", .capacity = Resources{cores}});
  return planner;
}

/// EASY backfill with no index at all: every pass looks at every job and every node.
class NaivePlanner {
 public:
  struct Running {
    size_t node;
    Resources resources;
    Time end;
  };

  std::vector<Resources> capacities;
  std::vector<Demand> waiting;
  std::vector<Running> running;

  Placements plan(Time now) {
    std::ranges::sort(waiting, {},
                      [](const Demand& job) { return std::pair(-job.priority, job.job); });
    Placements placed;
    std::optional<Promise> promise;
    for (Demand& job : waiting) {
      const Time end = job.time_limit ? now + *job.time_limit : kNever;
      for (size_t node = 0; node < capacities.size() && job.starts > 0;) {
        const bool is_in_the_way =
            promise && promise->node == node && (end == kNever || end > promise->time);
        if (!job.resources.fits_in(room(node, Time::min())) ||
            (is_in_the_way && !job.resources.fits_in(promise->spare))) {
          ++node;
          continue;
        }
        if (is_in_the_way) {
          promise->spare -= job.resources;
        }
        running.push_back({node, job.resources, end});
        placed.emplace_back(value_of(job.job), std::to_string(node));
        --job.starts;
      }
      if (job.starts > 0 && !promise) {
        promise = soonest(job.resources);
      }
    }
    return placed;
  }

 private:
  struct Promise {
    size_t node;
    Time time;
    Resources spare;
  };

  [[nodiscard]] Resources room(size_t node, Time when) const {
    Resources used;
    for (const Running& job : running) {
      used += job.node == node && job.end > when ? job.resources : Resources{};
    }
    return capacities[node].less(used);
  }

  [[nodiscard]] std::optional<Promise> soonest(const Resources& wanted) const {
    std::optional<Promise> best;
    for (const auto& [node, resources, end] : running) {
      if (wanted.fits_in(room(node, end)) &&
          (!best || std::pair(end, node) < std::pair(best->time, best->node))) {
        best = Promise{node, end, end == kNever ? Resources{} : room(node, end).less(wanted)};
      }
    }
    return best;
  }
};

}  // namespace

TEST_CASE("a short job passes a blocked wide one and a long job does not") {
  Planner planner = with_one_node(4);
  planner.want(demand(1, 3, 1h));
  planner.want(demand(2, 4, 1h));
  planner.want(demand(3, 1, 2h));
  planner.want(demand(4, 1, 1h));
  CHECK(placements(planner.plan(Time{})) == Placements{{1, "a"}, {4, "a"}});
}

TEST_CASE("a long job may use what the blocked one will not need") {
  Planner planner = with_one_node(5);
  planner.want(demand(1, 3, 1h));
  planner.want(demand(2, 4, 1h));
  planner.want(demand(3, 1, 9h));
  planner.want(demand(4, 1, 9h));
  CHECK(placements(planner.plan(Time{})) == Placements{{1, "a"}, {3, "a"}});
}

TEST_CASE("jobs with no time limit cannot starve a wide one") {
  Planner planner = with_one_node(4);
  planner.want(demand(1, 1, std::nullopt));
  planner.want(demand(2, 4, std::nullopt));
  planner.want(demand(3, 1, std::nullopt));
  CHECK(placements(planner.plan(Time{})) == Placements{{1, "a"}});
}

TEST_CASE("a job too large for every node holds nobody back") {
  Planner planner = with_one_node(4);
  planner.want(demand(1, 8, 1h));
  planner.want(demand(2, 4, 9h));
  CHECK(placements(planner.plan(Time{})) == Placements{{2, "a"}});
}

TEST_CASE("a job that can start is found behind a hundred thousand that differ and cannot") {
  Planner planner = with_one_node(4);
  planner.want(demand(1, 3, 1h));
  for (uint64_t job = 2; job < 100'000; ++job) {
    planner.want(demand(job, 4, Duration(job)));
  }
  planner.want(demand(100'000, 1, 1min));
  CHECK(placements(planner.plan(Time{})) == Placements{{1, "a"}, {100'000, "a"}});
}

TEST_CASE("a queue runs no more than its limit") {
  Planner planner = with_one_node(4, {.name = "batch", .max_running = 1});
  planner.want(demand(1, 1, 1h));
  planner.want(demand(2, 1, 1h));
  const auto starts = planner.plan(Time{});
  CHECK(placements(starts) == Placements{{1, "a"}});
  planner.release(starts.at(0).allocation.id);
  CHECK(placements(planner.plan(Time{})) == Placements{{2, "a"}});
}

TEST_CASE("the planner starts what a naive one does") {
  const uint32_t seed = GENERATE(range(0U, 150U));
  CAPTURE(seed);
  Random random(seed);
  Planner planner({{.name = "batch"}}, Epoch{1});
  NaivePlanner naive;
  const auto resize = [&](size_t node) {
    naive.capacities[node] =
        random.one_in(8) ? Resources{} : Resources{random.between(2, 8), {random.between(4, 16)}};
    planner.update({.node = std::to_string(node), .capacity = naive.capacities[node]});
  };
  naive.capacities.resize(random.between(1, 6));
  for (size_t node = 0; node < naive.capacities.size(); ++node) {
    resize(node);
  }

  std::vector<AllocationId> allocations;
  Time now;
  for (uint64_t step = 1; step <= 200; ++step) {
    now += Duration(random.between(0, 3));
    if (random.one_in(2)) {
      const auto limit =
          random.one_in(10) ? std::nullopt : std::optional(Duration(random.between(1, 30)));
      planner.want(
          naive.waiting.emplace_back(Demand{JobNumber{step},
                                            "batch",
                                            {random.between(1, 6), {random.between(0, 10)}},
                                            limit,
                                            static_cast<int32_t>(random.between(0, 2)),
                                            random.between(1, 3)}));
    } else if (random.one_in(10) && !naive.waiting.empty()) {
      Demand& changed = *random.pick(naive.waiting);
      changed.starts = random.between(0, 1);
      planner.want(changed);
    } else if (random.one_in(20)) {
      resize(random.between(1, static_cast<uint32_t>(naive.capacities.size())) - 1);
    } else if (!allocations.empty()) {
      const auto ended = random.pick(allocations);
      planner.release(*ended);
      naive.running.erase(naive.running.begin() + (ended - allocations.begin()));
      allocations.erase(ended);
    }
    const auto starts = planner.plan(now);
    REQUIRE(placements(starts) == naive.plan(now));
    for (const Planner::Start& start : starts) {
      allocations.push_back(start.allocation.id);
    }
  }
}

}  // namespace drover::test
