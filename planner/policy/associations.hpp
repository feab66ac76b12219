#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core/model/policy/demand.hpp"
#include "core/model/policy/policy.hpp"
#include "planner/policy/fairshare.hpp"
#include "planner/policy/flat_targets.hpp"

namespace drover {

/// Jobs within their soft limits are served first. What is left goes to those within hard limits.
enum class LimitTier : uint8_t { soft, hard };

/// What is counted against one rule's limits.
struct LimitCounter {
  LimitRule rule;
  Load load;  ///< Of running jobs, and of those with a promise.
  uint64_t pending_jobs = 0;
  std::map<JobNumber, Demand> backlog;  ///< Past the soft limit on queued jobs.

  [[nodiscard]] uint64_t limit(LimitedResource measure, LimitTier tier) const {
    return tier == LimitTier::soft ? (*rule.limits)[measure].soft : (*rule.limits)[measure].hard;
  }
};

/// All the jobs that have the same credentials.
struct Association {
  const Credentials* who = nullptr;
  size_t number = 0;
  double credential_points = 0;
  std::vector<LimitCounter*> counters;
  Fairshare::Branch* share = nullptr;
  DecayedUsage used;
  Time recorded = Time::min();
  bool is_unsaved = false;

  /// What more its jobs may have.
  [[nodiscard]] Load headroom(LimitTier tier) const;
};

/// Owns what is kept by credential: the counts against limits, and fairshare.
class Associations {
 public:
  explicit Associations(const Policy& policy)
      : policy_(&policy), fairshare_(policy), targets_(policy) {}

  Association& of(const Credentials& who);
  /// `times` is 1, or -1 to take it back.
  static void count(const Association& association, const Load& load, int64_t times);
  void charge(Association& association, const Load& load, int64_t times, Time now);
  /// Counts for a party's standing, but not for its usage.
  void charge_in_advance(Association& association, const Load& load, int64_t times, Time now);
  /// Call before the party is charged.
  void load_history(const UsageRecord& record, Time now);
  /// Adds what a job has used since it started, as far as the party's record lacks that.
  void catch_up(Association& association, const Load& load, Time started, Time now);

  void import_past_job(const PastJob& job, Time now);
  /// Takes back what a job was charged between its end and the news of that.
  void refund(Association& association, const Load& load, Time ended, Time now);

  [[nodiscard]] double fairshare_points(const Association& association, Time now) const;
  [[nodiscard]] const Fairshare& fairshare() const { return fairshare_; }
  [[nodiscard]] const FlatTargets& targets() const { return targets_; }
  [[nodiscard]] bool has_soft_limits() const { return has_soft_limits_; }

  /// What has changed since the last call.
  std::vector<UsageRecord> take_unsaved();
  [[nodiscard]] std::vector<UsageRecord> all(Time now) const;
  /// The jobs that soft limits keep out of the line.
  [[nodiscard]] std::vector<Demand> backlogs() const;

 private:
  void add_past(Association& association, const DecayedUsage& past, Time now);

  const Policy* policy_;
  Fairshare fairshare_;
  FlatTargets targets_;
  std::map<Credentials, Association> associations_;
  std::map<std::tuple<Credential, std::string, std::string>, LimitCounter> counters_;
  std::vector<Association*> unsaved_;
  std::vector<UsageRecord> faded_;
  bool has_soft_limits_ = false;
};

}  // namespace drover
