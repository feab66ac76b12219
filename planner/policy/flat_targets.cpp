#include "planner/policy/flat_targets.hpp"

#include <algorithm>

namespace drover {

void FlatTargets::change(const Credentials& who, const DecayedUsage& by, Time now) {
  const FairshareRules& rules = policy_->fairshare;
  if (!rules.has_flat_targets()) {
    return;
  }
  const auto count = [&](DecayedUsage& used) {
    used.change(by.running_cores, by.promised_cores, now, rules.half_life);
    used.core_seconds = std::max(used.core_seconds + by.core_seconds, 0.0);
  };
  count(all_);
  for (const Credential kind : kCredentials) {
    if (rules.target_points.at(value_of(kind)) != 0 && !who.of(kind).empty()) {
      count(used_[{kind, who.of(kind)}]);
    }
  }
}

FairshareBranch FlatTargets::view(const Key& key, Time now) const {
  constexpr double kPercent = 100;
  const FairshareRules& rules = policy_->fairshare;
  const auto found = used_.find(key);
  const DecayedUsage own = found == used_.end() ? DecayedUsage{} : found->second;
  const double all = all_.weight_at(now, rules.half_life);
  const double used = all > 0 ? std::min(own.weight_at(now, rules.half_life) / all, 1.0) : 0;
  const ShareTarget due = policy_->job_policy(key.first, key.second).share.value_or(ShareTarget{});
  const double shortfall = std::clamp(used, due.floor, due.ceiling) - used;
  return {key.first,
          key.second,
          0,
          due,
          used,
          own.core_seconds_at(now, rules.half_life),
          own.running_cores,
          rules.target_points.at(value_of(key.first)) * kPercent * shortfall,
          own.advance()};
}

double FlatTargets::points(const Credentials& who, Time now) const {
  double sum = 0;
  for (const Credential kind : kCredentials) {
    if (policy_->fairshare.target_points.at(value_of(kind)) != 0) {
      sum += view({kind, who.of(kind)}, now).points;
    }
  }
  return sum;
}

std::vector<FairshareBranch> FlatTargets::describe(Time now) const {
  std::vector<FairshareBranch> views;
  views.reserve(used_.size());
  for (const auto& [key, used] : used_) {
    views.push_back(view(key, now));
  }
  return views;
}

}  // namespace drover
