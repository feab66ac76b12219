#include <catch2/catch.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "planner/explain/diagnosis.hpp"
#include "planner/explain/wait_reasons.hpp"
#include "planner/pass/planner_state.hpp"
#include "planner/timeline/resource_profile.hpp"
#include "tests/planner/naive_planner.hpp"
#include "tests/planner/random_cases.hpp"

namespace drover::test {
namespace {

/// Drives a planner with random jobs, which obey orders late and end at any time, and checks its
/// decisions.
class RandomCluster {
 public:
  explicit RandomCluster(uint64_t seed)
      : random_(seed), policy_(random_full_policy()), planner_(policy_, Epoch{1}) {
    for (size_t node = 0; node < kMostNodes; ++node) {
      planner_.update(
          {{std::to_string(node), capacities_.emplace_back(random_node(random_)), NodeState::up}},
          now_);
    }
  }

  void step() {
    now_ = std::min(wake_, now_ + random_.between(0, 1) * 1min);
    if (random_.one_in(3)) {
      submit();
    } else if (random_.one_in(40)) {
      planner_.reconfigure(policy_, {}, now_);
    } else if (random_.one_in(10) && !jobs_.empty()) {
      repeat_or_cancel(random_.pick(jobs_)->second);
    } else if (!runs_.empty()) {
      move_on(random_.pick(runs_)->first);
    }
    plan();
  }

  /// Ends all jobs. Any job that still waits on the idle cluster must be unable ever to start, and
  /// must still be known to the planner.
  void drain() {
    for (plan(); !runs_.empty() || wake_ != kNever; plan()) {
      now_ = runs_.empty() ? wake_ : std::min(wake_, now_ + 1min);
      if (!runs_.empty()) {
        move_on(random_.pick(runs_)->first);
      }
      REQUIRE(++steps_ < 100'000);
    }
    policy_.discipline = Discipline::easy;
    planner_.reconfigure(policy_, {}, now_);
    CHECK(planner_.plan(now_).starts.empty());
    std::map<JobNumber, uint32_t> in_backlog;
    for (const Demand& job : planner_.state().associations.backlogs()) {
      in_backlog[job.job] += job.starts;
    }
    for (const auto& [number, job] : jobs_) {
      CHECK(planner_.starts_wanted(number) + in_backlog[number] == job.starts);
    }
  }

  size_t orders = 0;
  size_t moves = 0;

 private:
  struct Running {
    JobNumber job{};
    Allocation allocation;
    PreemptionRequest preemption;
    bool has_obeyed = true;
  };

  Policy random_full_policy() {
    Policy policy = random_policy(random_);
    policy.discipline = random_.one_in(3) ? Discipline::adaptive : policy.discipline;
    policy.weights.fairshare = 100;
    policy.sections.front().job_policy.limits.queued.soft = random_.between(1, 9);
    const auto how = [&] { return static_cast<Preemption>(random_.between(0, 2)); };
    policy.queues = {{"batch", {.preempts = {"low"}, .when_preempted = how()}},
                     {"low", {.when_preempted = how()}},
                     {"urgent", {.preempts = {"batch", "low"}}}};
    return policy;
  }

  void submit() {
    Demand job = random_job(random_, jobs_.size(), now_);
    job.who.queue = random_.pick(policy_.queues)->name;
    job.needs.own_priority = random_.one_in(4) ? 1 : 0;
    job.needs.may_extend = job.needs.time_limit != kNoTimeLimit && random_.one_in(3);
    job.needs.is_rerunnable = !random_.one_in(5);
    const bool names_several = random_.one_in(3);
    for (const QueueConfig& queue : policy_.queues) {
      if (names_several && queue.name != job.who.queue) {
        DemandElsewhere& other = job.elsewhere.emplace_back(
            DemandElsewhere{static_cast<uint32_t>(job.elsewhere.size() + 1), job.who, job.needs});
        other.who.queue = queue.name;
        other.needs.footprint.parts.front().properties = {random_constraint()};
      }
    }
    if (random_.one_in(3)) {
      job.needs.footprint.parts.front().properties = {random_constraint()};
    }
    planner_.set_demand(jobs_[job.job] = job, now_);
  }

  std::string random_constraint() {
    constexpr std::array kConstraints = {"0|1|2", "!0&!1", "cores>=4", "[0|1|2|3]",
                                         "[(0|1|2)|(3|4|5)]"};
    return *random_.pick(kConstraints);
  }

  void repeat_or_cancel(Demand& job) {
    job.starts = random_.one_in(4) ? 0 : job.starts;
    planner_.set_demand(job, now_);
  }

  /// Does what a job does with an offer: it stays in that offer's queue.
  void accept(const Decisions::Start& start) {
    Demand& job = jobs_.at(start.job);
    REQUIRE(job.starts-- > 0);
    const std::vector<DemandElsewhere> others = std::exchange(job.elsewhere, {});
    if (!start.other_queue.empty()) {
      const auto chosen = std::ranges::find(others, start.other_queue,
                                            [](const auto& one) { return one.who.queue; });
      REQUIRE(chosen != others.end());
      job.who = chosen->who;
      job.needs = chosen->needs;
      planner_.set_demand(job, now_);
      ++moves;
    }
    const std::vector<Footprint> choices = job.needs.footprint.alternatives();
    const auto suits_all_nodes = [&](const Footprint& asked) {
      return std::ranges::all_of(start.allocation.shares, [&](const NodeShare& share) {
        return has_properties({share.node, capacities_.at(std::stoul(share.node))},
                              asked.parts.front().properties);
      });
    };
    REQUIRE((choices.empty() ? suits_all_nodes(job.needs.footprint)
                             : std::ranges::any_of(choices, suits_all_nodes)));
    runs_[start.allocation.id] = {start.job, start.allocation};
  }

  void move_on(AllocationId id) {
    Running& run = runs_.at(id);
    if (run.preemption.is_suspended) {
      run.has_obeyed = true;
      planner_.on_suspended(id, now_);
      return;
    }
    planner_.release({.allocation = id, .ran = random_.between(1, 20) * 1min}, now_);
    if (Demand& job = jobs_.at(run.job); run.preemption.requeues()) {
      ++job.starts;
      planner_.set_demand(job, now_);
    }
    runs_.erase(id);
  }

  void plan() {
    const Decisions decisions = planner_.plan(now_, random_.one_in(2));
    wake_ = decisions.wake;
    REQUIRE(wake_ > now_);
    for (const Decisions::Start& start : decisions.starts) {
      accept(start);
    }
    for (const auto& [job, id, preemption] : decisions.orders) {
      REQUIRE((jobs_.at(job).needs.is_rerunnable || !preemption.requeues()));
      REQUIRE((jobs_.at(job).who.queue != "urgent" || preemption.eviction == Eviction::overtime));
      runs_.at(id).preemption = preemption;
      runs_.at(id).has_obeyed = false;
      ++orders;
    }
    check_capacity();
    if (const Demand& job = jobs_.empty() ? Demand{} : random_.pick(jobs_)->second;
        job.starts > 0 && random_.one_in(10)) {
      CHECK_FALSE(diagnose(planner_, job).cause.empty());
      CHECK(find_wait_reasons(planner_, {job.job}).front().cause != WaitCause::none);
    }
  }

  void check_capacity() const {
    std::vector<Resources> used(kMostNodes);
    NamedAmounts licences;
    uint64_t anns_jobs = 0;
    for (const auto& [id, run] : runs_) {
      licences += jobs_.at(run.job).needs.footprint.licences;
      anns_jobs += jobs_.at(run.job).who.user == "ann" ? 1 : 0;
      for (NodeShare share : run.allocation.shares) {
        share.resources.cores =
            run.preemption.is_suspended && run.has_obeyed ? 0 : share.resources.cores;
        used.at(std::stoul(share.node)) += share.resources;
      }
    }
    REQUIRE(std::ranges::equal(used, capacities_, &Resources::fits_in));
    REQUIRE(licences.fits_in(policy_.licences));
    REQUIRE(anns_jobs <= policy_.sections.front().job_policy.limits[LimitedResource::jobs].hard);
  }

  Random random_;
  Policy policy_;
  Planner planner_;
  Time now_ = kOrigin;
  Time wake_ = kNever;
  std::vector<Resources> capacities_;
  std::map<JobNumber, Demand> jobs_;
  std::map<AllocationId, Running> runs_;
  size_t steps_ = 0;
};

}  // namespace

TEST_CASE("the planner starts what a naive one does") {
  const uint32_t seed = GENERATE(range(0U, 120U));
  CAPTURE(seed);
  Random random(seed);
  const Policy policy = random_policy(random);
  Planner planner(policy, Epoch{1});
  NaivePlanner naive(policy);
  Time now = kOrigin;
  const auto resize = [&](size_t node) {
    const Resources capacity = random.one_in(8) ? Resources{} : random_node(random);
    naive.resize(node, capacity);
    planner.update({{std::to_string(node), capacity, NodeState::up}}, now);
  };
  const uint32_t nodes = random.between(1, kMostNodes);
  for (size_t node = 0; node < nodes; ++node) {
    resize(node);
  }
  std::vector<std::pair<Time, AllocationId>> runs;
  const auto end = [&](auto run) {
    planner.release({run->second}, now);
    naive.end(static_cast<size_t>(run - runs.begin()), now);
    return runs.erase(run);
  };
  // The naive planner models jobs that outlive their time limits only under easy and fcfs.
  const bool is_punctual = policy.discipline == Discipline::conservative || random.one_in(2);
  Time wake = kNever;
  for (uint64_t step = 1; step <= 120; ++step) {
    now = std::min(wake, now + random.between(0, 2) * 1min);
    for (auto run = runs.begin(); run != runs.end();) {
      run = is_punctual && run->first <= now ? end(run) : std::next(run);
    }
    if (random.one_in(2) && naive.waiting().size() < 12) {
      const Demand job = random_job(random, step, now);
      naive.set_demand(job);
      planner.set_demand(job, now);
    } else if (random.one_in(5) && !naive.waiting().empty()) {
      Demand changed = *random.pick(naive.waiting());
      changed.starts = random.between(0, 1);
      naive.set_demand(changed);
      planner.set_demand(changed, now);
    } else if (random.one_in(20)) {
      resize(random.between(1, nodes) - 1);
    } else if (!runs.empty()) {
      end(random.pick(runs));
    }
    const Decisions decisions = planner.plan(now);
    CAPTURE(step, value_of(policy.discipline));
    REQUIRE(actions_of(decisions) == naive.plan(now));
    wake = decisions.wake;
    for (const Decisions::Start& start : decisions.starts) {
      runs.emplace_back(end_of(now, start.allocation.time_limit.value_or(kNoTimeLimit)),
                        start.allocation.id);
    }
  }
}

TEST_CASE("with every policy at work nothing is over-allocated and no job is lost") {
  size_t orders = 0;
  size_t moves = 0;
  for (uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    RandomCluster cluster(seed);
    for (int step = 0; step < 300; ++step) {
      cluster.step();
    }
    cluster.drain();
    orders += cluster.orders;
    moves += cluster.moves;
  }
  CHECK(orders > 500);
  CHECK(moves > 300);
}

}  // namespace drover::test
