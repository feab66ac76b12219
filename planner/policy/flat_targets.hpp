#pragma once

#include <map>
#include <string>
#include <vector>

#include "planner/policy/fairshare.hpp"

namespace drover {

/// Maui's kind of fairshare, which has no tree. Each credential's part of all usage is compared
/// with a target of its own.
class FlatTargets {
 public:
  explicit FlatTargets(const Policy& policy) : policy_(&policy) {}

  /// Adds the running cores, promised cores and past core-seconds in `by` to each credential's
  /// usage.
  void change(const Credentials& who, const DecayedUsage& by, Time now);
  [[nodiscard]] double points(const Credentials& who, Time now) const;
  [[nodiscard]] std::vector<FairshareBranch> describe(Time now) const;

 private:
  using Key = std::pair<Credential, std::string>;

  [[nodiscard]] FairshareBranch view(const Key& key, Time now) const;

  const Policy* policy_;
  DecayedUsage all_;
  std::map<Key, DecayedUsage> used_;
};

}  // namespace drover
