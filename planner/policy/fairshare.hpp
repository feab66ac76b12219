#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/model/policy/demand.hpp"
#include "core/model/policy/policy.hpp"
#include "core/model/policy/policy_views.hpp"

namespace drover {

/// Usage in core-seconds, which decays with a half-life and grows while jobs run. It is stored as
/// of the time `at`, and computed for any later time, so no timer has to update it.
struct DecayedUsage {
  double core_seconds = 0;
  Time at;
  double running_cores = 0;
  double promised_cores = 0;

  [[nodiscard]] double core_seconds_at(Time now, Duration half_life) const;
  /// The charge in advance for the cores that run or are promised, in core-seconds.
  [[nodiscard]] double advance() const;
  /// As core_seconds_at(), plus that charge.
  [[nodiscard]] double weight_at(Time now, Duration half_life) const;
  /// Brings the usage up to `now`, and adds to the running and promised cores.
  void change(double running, double promised, Time now, Duration half_life);
};

/// The tree of accounts, groups and users, with what each has used and the share that it is due.
///
/// Only accounts and groups with a section in the configuration are branches, so that nobody gains
/// a share by making up a name.
class Fairshare {
 public:
  struct Branch {
    Branch* parent = nullptr;
    const JobPolicy* job_policy = nullptr;
    DecayedUsage used;
    std::map<std::pair<Credential, std::string>, Branch> children;
    double entitled_share = 0;  ///< The sum of its children's targets and floors.
    /// How many children have no target, and so split what is left equally.
    uint32_t equal_sharers = 0;
  };

  explicit Fairshare(const Policy& policy) : policy_(&policy) {}

  /// The user's branch for jobs with these credentials.
  Branch& leaf_of(const Credentials& who);
  void add_past(Branch& leaf, double core_seconds, Time now) const;
  void change(Branch& leaf, double running, double promised, Time now) const;
  /// How many cores these resources count as.
  [[nodiscard]] double charge_for(const Load& load) const;

  /// Compares usage with the share that is due. At one level, the result is 1 for no usage, 0 for
  /// exactly the share, and nears -1 for far more. The levels are summed, and each counts a quarter
  /// as much as the one above it.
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
