#include "planner/policy/fairshare.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace drover {
namespace {

/// A running job counts at once as if it had run this much longer. Otherwise whoever was ahead
/// would get every core that came free in the same moment.
constexpr Seconds kAdvance = std::chrono::minutes(10);
constexpr double kLevelWeight = 0.25;
/// The share that is left for branches with no target, even if their siblings' targets add up to
/// 100%.
constexpr double kLeastShare = 0.01;

ShareTarget due_to(const Fairshare::Branch& branch) {
  if (branch.job_policy->share) {
    return *branch.job_policy->share;
  }
  const double share =
      std::max(1 - branch.parent->entitled_share, kLeastShare) / branch.parent->equal_sharers;
  return {share, share};
}

}  // namespace

double DecayedUsage::core_seconds_at(Time now, Duration half_life) const {
  if (now <= at) {
    return core_seconds;
  }
  // The old usage decays exponentially, while running cores add new usage that decays in the same
  // way.
  const Seconds mean_life = Seconds(half_life) / std::numbers::ln2;
  const double faded = -std::expm1(-Seconds(now - at) / mean_life);
  return (core_seconds * (1 - faded)) + (running_cores * mean_life.count() * faded);
}

double DecayedUsage::weight_at(Time now, Duration half_life) const {
  return core_seconds_at(now, half_life) + advance();
}

double DecayedUsage::advance() const { return (running_cores + promised_cores) * kAdvance.count(); }

void DecayedUsage::change(double running, double promised, Time now, Duration half_life) {
  constexpr double kRounding = 1e-6;
  const auto sum = [](double had, double more) { return had + more < kRounding ? 0 : had + more; };
  *this = {core_seconds_at(now, half_life), now, sum(running_cores, running),
           sum(promised_cores, promised)};
}

Fairshare::Branch& Fairshare::child_of(Branch& parent, Credential kind, const std::string& name) {
  const auto [found, is_new] =
      parent.children.try_emplace({kind, name}, Branch{&parent, &policy_->job_policy(kind, name)});
  if (const auto& share = found->second.job_policy->share; is_new) {
    parent.entitled_share += share ? share->floor : 0;
    parent.equal_sharers += share ? 0 : 1;
  }
  return found->second;
}

Fairshare::Branch& Fairshare::account_branch(const std::string& name) {
  const JobPolicy* account =
      name == kEveryOther ? nullptr : policy_->section(Credential::account, name);
  return account == nullptr ? root_
                            : child_of(account_branch(account->parent), Credential::account, name);
}

Fairshare::Branch& Fairshare::leaf_of(const Credentials& who) {
  Branch* branch = &account_branch(who.account);
  if (policy_->section(Credential::group, who.group) != nullptr ||
      policy_->job_policy(Credential::group, who.group).share) {
    branch = &child_of(*branch, Credential::group, who.group);
  }
  return child_of(*branch, Credential::user, who.user);
}

void Fairshare::add_past(Branch& leaf, double core_seconds, Time now) const {
  change(leaf, 0, 0, now);
  for (Branch* branch = &leaf; branch != nullptr; branch = branch->parent) {
    branch->used.core_seconds = std::max(branch->used.core_seconds + core_seconds, 0.0);
  }
}

void Fairshare::change(Branch& leaf, double running, double promised, Time now) const {
  for (Branch* branch = &leaf; branch != nullptr; branch = branch->parent) {
    branch->used.change(running, promised, now, policy_->fairshare.half_life);
  }
}

double Fairshare::charge_for(const Load& load) const {
  const FairshareRules& rules = policy_->fairshare;
  const auto amount = [&](LimitedResource resource) { return static_cast<double>(load[resource]); };
  const double memory =
      rules.memory_per_core
          ? amount(LimitedResource::memory) / static_cast<double>(rules.memory_per_core->count)
          : 0;
  return std::max(amount(LimitedResource::cores), memory) +
         (amount(LimitedResource::gpus) / kWholeGpu * rules.cores_per_gpu);
}

double Fairshare::part_used(const Branch& branch, Time now) const {
  const Duration half_life = policy_->fairshare.half_life;
  const double all = branch.parent->used.weight_at(now, half_life);
  return all > 0 ? std::min(branch.used.weight_at(now, half_life) / all, 1.0) : 0;
}

double Fairshare::standing(const Branch& leaf, Time now) const {
  double sum = 0;
  for (const Branch* branch = &leaf; branch->parent != nullptr; branch = branch->parent) {
    const auto [floor, ceiling] = due_to(*branch);
    const double used = part_used(*branch, now);
    sum *= kLevelWeight;
    sum += used < floor ? 1 - (used / floor) : 0;
    sum -= used > ceiling ? 1 - (ceiling / used) : 0;
  }
  return sum;
}

FairshareTree Fairshare::describe(Time now) const {
  FairshareTree shares{.half_life = policy_->fairshare.half_life};
  describe(root_, 0, now, shares);
  return shares;
}

void Fairshare::describe(const Branch& parent, uint32_t level, Time now,
                         FairshareTree& shares) const {
  for (const auto& [key, branch] : parent.children) {
    shares.branches.push_back(
        {key.first, key.second, level, due_to(branch), part_used(branch, now),
         branch.used.core_seconds_at(now, shares.half_life), branch.used.running_cores,
         policy_->weights.fairshare * standing(branch, now), branch.used.advance()});
    describe(branch, level + 1, now, shares);
  }
}

}  // namespace drover
