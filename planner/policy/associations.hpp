#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core/model/policy/demand.hpp"
#include "core/model/policy/policy.hpp"
#include "planner/policy/budget_counter.hpp"
#include "planner/policy/fairshare.hpp"
#include "planner/policy/flat_targets.hpp"

namespace drover {

/// What is counted against one rule's limits.
struct LimitCounter {
  LimitRule rule;
  Load load;  ///< What running jobs hold, and what waiting jobs are promised.
  uint64_t pending_jobs = 0;
  /// Jobs that are kept out of the pending queue by the soft limit on queued jobs.
  std::map<JobNumber, Demand> backlog;

  [[nodiscard]] uint64_t limit(LimitedResource resource, LimitTier tier) const {
    return rule.limits->bound(resource, tier);
  }
  [[nodiscard]] bool may_have_backlog() const {
    return rule.limits->queued.soft < rule.limits->queued.hard;
  }
};

/// All the jobs that have the same user, group, account, queue and QOS, much as in Slurm. They
/// count against the same limits, and get the same points for credentials and fairshare.
struct Association {
  const Credentials* who = nullptr;
  size_t number = 0;
  double credential_points = 0;
  std::vector<LimitCounter*> counters;
  Fairshare::Branch* share = nullptr;
  DecayedUsage used;
  /// The time up to which the saved usage record counts.
  Time recorded = Time::min();
  bool is_unsaved = false;
  BudgetCounter* budget = nullptr;  ///< It is null unless the account has one.
  Prices prices;
  const QueueConfig* queue = nullptr;

  /// Adds the greatest cost of a job with these needs to a load.
  [[nodiscard]] Load with_cost(Load load, const Needs& needs) const;
  [[nodiscard]] Load load_for(const Needs& needs) const {
    return with_cost(load_of(needs.footprint), needs);
  }
  /// How much more its jobs may hold before they reach a limit of this tier.
  [[nodiscard]] Load headroom(LimitTier tier) const;
};

/// Owns the associations, with their counts against limits and their fairshare usage.
class Associations {
 public:
  explicit Associations(const Policy& policy)
      : policy_(&policy), fairshare_(policy), targets_(policy) {}

  /// Finds or creates the association. The reference stays valid as long as this object.
  Association& of(const Credentials& who);
  /// Counts the load against the association's limits if `times` is 1, or takes it back if -1.
  static void count(const Association& association, const Load& load, int64_t times);
  /// Starts charging fairshare usage for the load if `times` is 1, or stops if -1.
  void charge(Association& association, const Load& load, int64_t times, Time now);
  /// Counts a promised load in the association's fairshare points, but adds nothing to its usage.
  void charge_in_advance(Association& association, const Load& load, int64_t times, Time now);
  /// Loads saved usage. Call it before the association is first charged.
  void load_history(const UsageRecord& record, Time now);
  /// Charges a restored job for the time that it has run since the saved record was made.
  void catch_up(Association& association, const Load& load, Time started, Time now);

  void import_past_job(const PastJob& job, Time now);
  /// Takes back what a job was charged between its end and the time when the planner heard of it.
  void refund(Association& association, const Load& load, Time ended, Time now);

  /// Replaces the copy of an account's budget.
  void set_budget(Budget budget, Time now);
  /// Brings the balances up to date, and returns when a deposit next begins.
  Time advance_budgets(Time now);
  std::map<std::string, BudgetCounter>& budgets() { return budgets_; }

  [[nodiscard]] double fairshare_points(const Association& association, Time now) const;
  [[nodiscard]] const Fairshare& fairshare() const { return fairshare_; }
  [[nodiscard]] const FlatTargets& targets() const { return targets_; }
  [[nodiscard]] bool has_soft_limits() const { return has_soft_limits_; }

  /// Returns the usage records that have changed since the last call.
  std::vector<UsageRecord> take_unsaved();
  [[nodiscard]] std::vector<UsageRecord> all(Time now) const;
  /// The jobs that soft limits keep out of the pending queue.
  [[nodiscard]] std::vector<Demand> backlogs() const;
  [[nodiscard]] std::vector<const LimitCounter*> counters_with_backlog() const;

 private:
  void add_past(Association& association, const DecayedUsage& past, Time now);

  const Policy* policy_;
  Fairshare fairshare_;
  FlatTargets targets_;
  std::map<Credentials, Association> associations_;
  std::map<std::tuple<Credential, std::string, std::string>, LimitCounter> counters_;
  std::map<std::string, BudgetCounter> budgets_;
  std::vector<Association*> unsaved_;
  /// Empty records for usage that has decayed to nothing. Saving one erases the stored record.
  std::vector<UsageRecord> faded_;
  bool has_soft_limits_ = false;
};

}  // namespace drover
