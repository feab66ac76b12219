#pragma once

#include <map>
#include <string>
#include <vector>

#include "planner/policy/fairshare.hpp"

namespace drover {

/// Fairshare with no tree: each credential's part of all usage, against a target of its own.
class FlatTargets {
 public:
  explicit FlatTargets(const Policy& policy) : policy_(&policy) {}

  /// Counts cores that have come to run or been promised, and core-seconds that are past.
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
