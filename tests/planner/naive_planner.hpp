#pragma once

#include <list>
#include <vector>

#include "planner/timeline/resource_profile.hpp"
#include "tests/planner/fixture.hpp"

namespace drover::test {

/// A reference to compare the planner with. It follows the rules of fcfs, easy and conservative
/// with no index at all: every question looks at every job, node and claim. Jobs have one part, and
/// there is no fairshare.
class NaivePlanner {
 public:
  explicit NaivePlanner(Policy policy) : policy_(std::move(policy)) {}

  void set_demand(const Demand& job);
  void resize(size_t node, const Resources& capacity);
  /// `run` is the job's index among the running jobs, in the order in which they started.
  void end(size_t run, Time now);
  Actions plan(Time now);

  [[nodiscard]] const std::vector<Demand>& waiting() const { return waiting_; }

 private:
  struct Claim {
    Demand job;
    std::vector<std::pair<size_t, Resources>> placements;
    Time start;
    bool is_running = false;
    bool is_persistent = false;
    bool is_for_licence = false;
    Time made;

    [[nodiscard]] Time from() const { return start < kFarOff ? start : made + 24h; }
    [[nodiscard]] bool holds_at(Time time) const;
  };

  [[nodiscard]] double priority(const Demand& job) const;
  [[nodiscard]] bool is_within_limits(const Demand& job, bool is_soft) const;
  [[nodiscard]] bool is_reserved(size_t node, const Demand& job, Time start) const;
  /// What is free on the node for that time. With no node, it gives the free licences.
  [[nodiscard]] Resources available(std::optional<size_t> node, Time start, Duration length,
                                    bool is_now) const;
  [[nodiscard]] std::optional<Claim> fit(const Demand& job, Time start, bool is_now) const;
  [[nodiscard]] bool fits_when_idle(const Demand& job) const;
  [[nodiscard]] std::optional<Claim> soonest(const Demand& job, Time before) const;
  [[nodiscard]] size_t promises(std::optional<JobNumber> job = {}) const;
  void move_promises_earlier();
  /// Returns whether jobs of lower priority may still get a promise.
  bool make_promise(const Demand& job, bool lacks_licence);
  bool schedule_tier(bool is_soft);
  void start(Claim claim);

  Policy policy_;
  std::vector<Resources> capacities_;
  std::vector<Demand> waiting_;
  std::list<Claim> claims_;
  bool has_freed_resources_ = false;
  Time now_;
  Actions actions_;
};

}  // namespace drover::test
