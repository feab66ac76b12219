#include "planner/policy/associations.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace drover {

Load Association::headroom(LimitTier tier) const {
  Load left;
  left.amounts.fill(Limit::kNone);
  left.cost = budget == nullptr ? kEndlessCost : budget->available();
  for (const LimitCounter* counter : counters) {
    for (const LimitedResource resource : kLimitedResources) {
      const uint64_t limit = counter->limit(resource, tier);
      left[resource] = std::min(left[resource], limit - std::min(limit, counter->load[resource]));
    }
  }
  return left;
}

Load Association::with_cost(Load load, const Needs& needs) const {
  if (budget != nullptr) {
    const bool may_overrun =
        needs.may_extend && queue != nullptr && needs.time_limit != kNoTimeLimit;
    load.cost = prices.cost_of(
        load[LimitedResource::cores], {load[LimitedResource::memory]}, load[LimitedResource::gpus],
        may_overrun ? queue->longest_time(needs.time_limit) : needs.time_limit);
  }
  return load;
}

void Associations::set_budget(Budget budget, Time now) {
  BudgetCounter& counter = budgets_[budget.account];
  counter.balance = budget.balance(now);
  counter.budget = std::move(budget);
}

Time Associations::advance_budgets(Time now) {
  Time next = kNever;
  for (BudgetCounter& counter : budgets_ | std::views::values) {
    counter.balance = counter.budget.balance(now);
    next = std::min(next, counter.budget.next_deposit(now));
  }
  return next;
}

Association& Associations::of(const Credentials& who) {
  const auto [found, is_new] = associations_.try_emplace(who);
  Association& association = found->second;
  if (!is_new) {
    return association;
  }
  association = {
      .who = &found->first, .number = associations_.size() - 1, .share = &fairshare_.leaf_of(who)};
  if (policy_->has_budget(who.account)) {
    association.budget = &budgets_[who.account];
    association.prices = policy_->prices_in(who.queue);
    association.queue = policy_->queue(who.queue);
  }
  for (const Credential kind : kCredentials) {
    association.credential_points += policy_->weights.credentials.at(value_of(kind)) *
                                     policy_->job_policy(kind, who.of(kind)).priority;
  }
  for (const LimitRule& rule : policy_->rules_for(who)) {
    association.counters.push_back(
        &counters_.try_emplace({rule.kind, rule.name, rule.user}, LimitCounter{rule})
             .first->second);
    has_soft_limits_ =
        has_soft_limits_ || std::ranges::any_of(rule.limits->running, [](const Limit& limit) {
          return limit.soft < limit.hard;
        });
  }
  return association;
}

void Associations::count(const Association& association, const Load& load, int64_t times) {
  if (association.budget != nullptr) {
    association.budget->set_aside += {times * load.cost.core_milliseconds};
  }
  for (LimitCounter* counter : association.counters) {
    for (const LimitedResource resource : kLimitedResources) {
      counter->load[resource] += static_cast<uint64_t>(times) * load[resource];
    }
  }
}

void Associations::charge(Association& association, const Load& load, int64_t times, Time now) {
  const double cores = static_cast<double>(times) * fairshare_.charge_for(load);
  association.used.change(cores, 0, now, policy_->fairshare.half_life);
  fairshare_.change(*association.share, cores, 0, now);
  targets_.change(*association.who, {.running_cores = cores}, now);
  if (!std::exchange(association.is_unsaved, true)) {
    unsaved_.push_back(&association);
  }
}

void Associations::charge_in_advance(Association& association, const Load& load, int64_t times,
                                     Time now) {
  const double cores = static_cast<double>(times) * fairshare_.charge_for(load);
  fairshare_.change(*association.share, 0, cores, now);
  targets_.change(*association.who, {.promised_cores = cores}, now);
}

void Associations::add_past(Association& association, const DecayedUsage& past, Time now) {
  const double core_seconds = past.core_seconds_at(now, policy_->fairshare.half_life);
  association.used.change(0, 0, now, policy_->fairshare.half_life);
  association.used.core_seconds = std::max(association.used.core_seconds + core_seconds, 0.0);
  fairshare_.add_past(*association.share, core_seconds, now);
  targets_.change(*association.who, {core_seconds}, now);
}

void Associations::load_history(const UsageRecord& record, Time now) {
  constexpr double kForgotten = 1e-3;
  const DecayedUsage past{record.core_seconds, record.at};
  if (past.core_seconds_at(now, policy_->fairshare.half_life) < kForgotten) {
    faded_.push_back({record.who});
    return;
  }
  Association& association = of(record.who);
  association.recorded = record.at;
  add_past(association, past, now);
}

void Associations::catch_up(Association& association, const Load& load, Time started, Time now) {
  add_past(
      association,
      {.at = std::max(started, association.recorded), .running_cores = fairshare_.charge_for(load)},
      now);
}

void Associations::import_past_job(const PastJob& job, Time now) {
  Association& association = of(job.who);
  const DecayedUsage during{.at = job.ended - job.ran,
                            .running_cores = static_cast<double>(job.cores)};
  add_past(association,
           {during.core_seconds_at(job.ended, policy_->fairshare.half_life), job.ended}, now);
  charge(association, {}, 0, now);  // This only marks it as unsaved.
}

void Associations::refund(Association& association, const Load& load, Time ended, Time now) {
  add_past(association, {.at = ended, .running_cores = -fairshare_.charge_for(load)}, now);
}

double Associations::fairshare_points(const Association& association, Time now) const {
  const double weight = policy_->weights.fairshare;
  return (weight == 0 ? 0 : weight * fairshare_.standing(*association.share, now)) +
         targets_.points(*association.who, now);
}

std::vector<UsageRecord> Associations::take_unsaved() {
  std::vector<UsageRecord> records = std::exchange(faded_, {});
  for (Association* association : std::exchange(unsaved_, {})) {
    association->is_unsaved = false;
    records.push_back({*association->who, association->used.core_seconds, association->used.at});
  }
  return records;
}

std::vector<UsageRecord> Associations::all(Time now) const {
  std::vector<UsageRecord> records;
  records.reserve(associations_.size());
  for (const auto& [who, association] : associations_) {
    records.push_back(
        {who, association.used.core_seconds_at(now, policy_->fairshare.half_life), now});
  }
  return records;
}

std::vector<Demand> Associations::backlogs() const {
  std::vector<Demand> demands;
  for (const auto& [key, counter] : counters_) {
    for (const auto& [job, demand] : counter.backlog) {
      demands.push_back(demand);
    }
  }
  return demands;
}

std::vector<const LimitCounter*> Associations::counters_with_backlog() const {
  std::vector<const LimitCounter*> found;
  for (const auto& [key, counter] : counters_) {
    if (!counter.backlog.empty()) {
      found.push_back(&counter);
    }
  }
  return found;
}

}  // namespace drover
