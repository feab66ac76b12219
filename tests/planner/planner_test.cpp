#include "planner/planner.hpp"

#include <catch2/catch.hpp>
#include <fmt/ranges.h>

#include <algorithm>

#include "tests/support/random.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;
using Placement = std::pair<uint64_t, std::string>;
using Placements = std::vector<Placement>;

Demand demand(uint64_t job, uint32_t cores, std::optional<Duration> time_limit,
              uint32_t nodes = 1) {
  return {JobNumber{job}, "batch", {{{nodes, {cores}}}}, time_limit, 0, 1};
}

Placements placements(const std::vector<Planner::Start>& starts) {
  Placements placed;
  for (const Planner::Start& start : starts) {
    std::string nodes;
    for (const Share& share : start.allocation.shares) {
      nodes += share.node;
    }
    placed.emplace_back(value_of(start.job), nodes);
  }
  return placed;
}

Planner with_one_node(uint32_t cores, QueueConfig queue = {.name = "batch"}) {
  Planner planner({{std::move(queue)}, {{{"solver", 2}}}}, Epoch{1});
  planner.update({{"a", {cores}, NodeState::up}});
  return planner;
}

/// EASY backfill with no index at all: every pass looks at every job and every node.
class NaivePlanner {
 public:
  struct Running {
    std::vector<size_t> nodes;
    Resources each;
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
      const Part& part = job.footprint.parts.at(0);
      const Time end = job.time_limit ? now + *job.time_limit : kNever;
      Spare none;
      Spare& spare = promise && (end == kNever || end > promise->time) ? promise->spare : none;
      for (std::vector<size_t> nodes;
           job.starts > 0 && !(nodes = choose(part, Time::min(), spare)).empty(); --job.starts) {
        running.push_back({nodes, part.each, end});
        placed.emplace_back(value_of(job.job), fmt::to_string(fmt::join(nodes, "")));
        for (auto& [node, left] : spare) {
          left -= std::ranges::count(nodes, node) > 0 ? part.each : Resources{};
        }
      }
      if (job.starts > 0 && !promise) {
        promise = soonest(part);
      }
    }
    return placed;
  }

 private:
  using Spare = std::map<size_t, Resources>;
  struct Promise {
    Time time;
    Spare spare;
  };

  [[nodiscard]] Resources room(size_t node, Time when) const {
    Resources used;
    for (const Running& job : running) {
      used += std::ranges::count(job.nodes, node) > 0 && job.end > when ? job.each : Resources{};
    }
    return capacities[node].less(used);
  }

  [[nodiscard]] std::vector<size_t> choose(const Part& part, Time when, const Spare& spare) const {
    std::vector<size_t> nodes;
    for (size_t node = 0; node < capacities.size() && nodes.size() < part.count; ++node) {
      if (part.each.fits_in(room(node, when)) &&
          (!spare.contains(node) || part.each.fits_in(spare.at(node)))) {
        nodes.push_back(node);
      }
    }
    return nodes.size() == part.count ? nodes : std::vector<size_t>{};
  }

  [[nodiscard]] std::optional<Promise> soonest(const Part& part) const {
    std::optional<Promise> best;
    for (const Running& job : running) {
      if (const auto nodes = choose(part, job.end, {});
          !nodes.empty() && (!best || job.end < best->time)) {
        best = Promise{job.end};
        for (const size_t node : nodes) {
          best->spare[node] = room(node, job.end == kNever ? Time::min() : job.end).less(part.each);
        }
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
  planner.release({starts.at(0).allocation.id});
  CHECK(placements(planner.plan(Time{})) == Placements{{2, "a"}});
}

TEST_CASE("a long job may not take the licence that the blocked one is promised") {
  Planner planner = with_one_node(8);
  for (const auto& [job, licences, limit] :
       {std::tuple(1U, 1U, 1h), {2, 2, 1h}, {3, 1, 2h}, {4, 1, 1h}}) {
    Demand wanted = demand(job, 1, limit);
    wanted.footprint.licences.set("solver", licences);
    planner.want(wanted);
  }
  CHECK(placements(planner.plan(Time{})) == Placements{{1, "a"}, {4, "a"}});
}

TEST_CASE("each node of a parallel job is free as soon as it is released") {
  Planner planner = with_one_node(1);
  planner.update({{"b", {1}, NodeState::up}});
  planner.want(demand(1, 1, 1h, 2));
  planner.want(demand(2, 1, 1h));
  const auto starts = planner.plan(Time{});
  CHECK(placements(starts) == Placements{{1, "ab"}});
  planner.release({starts.at(0).allocation.id, "b"});
  CHECK(placements(planner.plan(Time{})) == Placements{{2, "b"}});
}

TEST_CASE("the planner starts what a naive one does") {
  const uint32_t seed = GENERATE(range(0U, 150U));
  CAPTURE(seed);
  Random random(seed);
  Planner planner({}, Epoch{1});
  NaivePlanner naive;
  const auto resize = [&](size_t node) {
    naive.capacities[node] =
        random.one_in(8) ? Resources{} : Resources{random.between(2, 8), {random.between(4, 16)}};
    planner.update({{std::to_string(node), naive.capacities[node], NodeState::up}});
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
                                            {{{random.one_in(3) ? random.between(2, 4) : 1,
                                               {random.between(1, 6), {random.between(0, 10)}}}}},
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
      planner.release({*ended});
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
