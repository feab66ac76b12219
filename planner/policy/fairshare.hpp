#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/model/policy/demand.hpp"
#include "core/model/policy/policy.hpp"
#include "core/model/policy/policy_views.hpp"

namespace drover {

/// Core-seconds that fade with a half-life, and grow while jobs run.
struct DecayedUsage {
  double core_seconds = 0;
  Time at;
  double running_cores = 0;
  double promised_cores = 0;

  [[nodiscard]] double core_seconds_at(Time now, Duration half_life) const;
  /// As that, with an advance for what runs or is promised.
  [[nodiscard]] double weight_at(Time now, Duration half_life) const;
  void change(double running, double promised, Time now, Duration half_life);
};

/// The tree of accounts, groups and users, with what each has used and what is due to it.
///
/// Only accounts and groups with a section of their own are branches, so that nobody gains a share
/// by making up a name.
class Fairshare {
 public:
  struct Branch {
    Branch* parent = nullptr;
    const Treatment* treatment = nullptr;
    DecayedUsage used;
    std::map<std::pair<Credential, std::string>, Branch> children;
    double entitled_share = 0;   ///< By those of its children that have a target or a floor.
    uint32_t equal_sharers = 0;  ///< Its children that have no entitlement of their own.
  };

  explicit Fairshare(const Policy& policy) : policy_(&policy) {}

  /// The user's branch for jobs in this name.
  Branch& leaf_of(const Credentials& who);
  void add_past(Branch& leaf, double core_seconds, Time now) const;
  void change(Branch& leaf, double running, double promised, Time now) const;
  /// How many cores these resources count as.
  [[nodiscard]] double charge_for(const Load& load) const;

  /// 1 for having used nothing, 0 for just what is due, and towards -1 for far more. Each level of
  /// the tree counts a quarter of the one above.
  [[nodiscard]] double standing(const Branch& leaf, Time now) const;
  [[nodiscard]] FairshareTree describe(Time now) const;

 private:
  Branch& child_of(Branch& parent, Credential kind, const std::string& name);
  Branch& account_branch(const std::string& name);
  [[nodiscard]] double part_used(const Branch& branch, Time now) const;
  void describe(const Branch& parent, uint32_t level, Time now, FairshareTree& shares) const;

  const Policy* policy_;
  Branch root_;
};

}  // namespace drover
