#include "tests/planner/naive_planner.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "planner/timeline/resource_profile.hpp"

namespace drover::test {

bool NaivePlanner::Claim::holds_at(Time time) const {
  const Time end = end_of(start, job.needs.time_limit);
  return is_running ? time < std::min(end, kFarOff) : from() <= time && time < end;
}

void NaivePlanner::set_demand(const Demand& job) {
  if (promises(job.job) > job.starts) {
    claims_.remove_if(
        [&](const Claim& claim) { return !claim.is_running && claim.job.job == job.job; });
    has_freed_resources_ = true;
  }
  std::erase_if(waiting_, [&](const Demand& old) { return old.job == job.job; });
  if (job.starts > 0) {
    waiting_.push_back(job);
  }
}

void NaivePlanner::resize(size_t node, const Resources& capacity) {
  capacities_.resize(std::max(capacities_.size(), node + 1));
  if (std::exchange(capacities_[node], capacity) != capacity) {
    claims_.remove_if([&](const Claim& claim) {
      return !claim.is_running &&
             std::ranges::count(claim.placements, node, &std::pair<size_t, Resources>::first) > 0;
    });
    has_freed_resources_ = true;
  }
}

void NaivePlanner::end(size_t run, Time now) {
  const auto ended = std::ranges::find_if(
      claims_, [&](const Claim& claim) { return claim.is_running && run-- == 0; });
  has_freed_resources_ = has_freed_resources_ || ended->holds_at(now);
  claims_.erase(ended);
}

double NaivePlanner::priority(const Demand& job) const {
  using Minutes = std::chrono::duration<double, std::ratio<60>>;
  const Weights& weights = policy_.weights;
  const Needs& needs = job.needs;
  const Minutes waited = now_ - job.since;
  double sum =
      (weights.wait * waited.count()) +
      (weights.size * static_cast<double>(needs.footprint.cores())) +
      static_cast<double>(needs.boost) +
      (weights.credentials[0] * policy_.job_policy(Credential::user, job.who.user).priority);
  sum += weights.expansion * (1 + (needs.time_limit == kNoTimeLimit
                                       ? 0
                                       : waited / std::max<Minutes>(needs.time_limit, 2min)));
  if (needs.deadline != kNever) {
    sum += weights.deadline *
           std::clamp(1 - (Minutes(needs.deadline - needs.time_limit - now_) / 24h), 0.0, 1.0);
  }
  return sum;
}

bool NaivePlanner::is_within_limits(const Demand& job, bool is_soft) const {
  for (const Credential kind : kCredentials) {
    for (const LimitedResource measure : kLimitedResources) {
      uint64_t sum = load_of(job.needs.footprint)[measure];
      for (const Claim& claim : claims_) {
        Load load = load_of(claim.job.needs.footprint);
        if (claim.is_running) {
          load = {{1}};
          std::ranges::for_each(claim.placements,
                                [&](const auto& placement) { load.add(placement.second); });
        }
        sum += claim.job.who.of(kind) == job.who.of(kind) ? load[measure] : 0;
      }
      if (const Limits& limits = policy_.job_policy(kind, job.who.of(kind)).limits;
          load_of(job.needs.footprint)[measure] > 0 &&
          sum > limits.bound(measure, is_soft ? LimitTier::soft : LimitTier::hard)) {
        return false;
      }
    }
  }
  return true;
}

bool NaivePlanner::is_reserved(size_t node, const Demand& job, Time start) const {
  return std::ranges::any_of(policy_.reservations, [&](const Reservation& one) {
    return std::ranges::count(one.nodes, std::to_string(node)) > 0 &&
           std::ranges::count(one.people, job.who.user) == 0 && start < one.end &&
           one.start < end_of(start, job.needs.time_limit == kNoTimeLimit ? kReservationLead
                                                                          : job.needs.time_limit);
  });
}

Resources NaivePlanner::available(std::optional<size_t> node, Time start, Duration length,
                                  bool is_now) const {
  const auto used_by = [&](const auto& counts) {
    Resources used;
    for (const Claim& claim : claims_) {
      used += !node && counts(claim) ? Resources{.others = claim.job.needs.footprint.licences}
                                     : Resources{};
      for (const auto& [place, resources] : claim.placements) {
        used += place == node && counts(claim) ? resources : Resources{};
      }
    }
    return used;
  };
  Resources most = used_by([&](const Claim& claim) { return is_now && claim.is_running; });
  std::set<Time> times = {start};
  std::ranges::for_each(claims_,
                        [&](const Claim& claim) { times.insert(std::max(start, claim.from())); });
  for (const Time time : times) {
    most = most_of(most, used_by([&](const Claim& claim) {
                     return time < end_of(start, length) && claim.holds_at(time);
                   }));
  }
  return (node ? capacities_[*node] : Resources{.others = policy_.licences}).less(most);
}

std::optional<NaivePlanner::Claim> NaivePlanner::fit(const Demand& job, Time start,
                                                     bool is_now) const {
  const Footprint& footprint = job.needs.footprint;
  const Part& part = footprint.parts.at(0);
  std::vector<size_t> order(capacities_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t node) {
    const int64_t free = is_now ? available(node, start, {}, true).cores : 0;
    return std::pair(policy_.placement == PlacementPolicy::spread ? -free : free, node);
  });
  Claim claim{job, {}, start};
  uint32_t pieces = 0;
  for (const size_t node : order) {
    const Resources free = is_reserved(node, job, start)
                               ? Resources{}
                               : available(node, start, job.needs.time_limit, is_now);
    Resources taken;
    while (pieces < part.count && (Resources(taken) += part.each).fits_in(free) &&
           (taken.cores == 0 || part.may_share_node) &&
           (!footprint.is_exclusive || free == capacities_[node])) {
      taken += part.each;
      ++pieces;
    }
    if (taken.cores > 0) {
      claim.placements.emplace_back(node, footprint.is_exclusive ? free : taken);
    }
  }
  std::ranges::sort(claim.placements);
  const bool has_licences =
      footprint.licences.fits_in(available({}, start, job.needs.time_limit, is_now).others);
  return pieces == part.count && has_licences ? std::optional(claim) : std::nullopt;
}

bool NaivePlanner::fits_when_idle(const Demand& job) const {
  NaivePlanner idle(policy_);
  idle.capacities_ = capacities_;
  return idle.fit(job, now_, true).has_value();
}

std::optional<NaivePlanner::Claim> NaivePlanner::soonest(const Demand& job, Time before) const {
  std::set<Time> times = {now_, kFarOff};
  std::ranges::for_each(claims_, [&](const Claim& claim) {
    times.insert(end_of(claim.start, claim.job.needs.time_limit));
  });
  std::ranges::for_each(policy_.reservations,
                        [&](const Reservation& one) { times.insert(one.end); });
  for (const Time time : times) {
    if (auto claim = time >= now_ && time < before ? fit(job, time, false) : std::nullopt) {
      return claim;
    }
  }
  return std::nullopt;
}

size_t NaivePlanner::promises(std::optional<JobNumber> job) const {
  return std::ranges::count_if(claims_, [&](const Claim& claim) {
    return !claim.is_running && job.value_or(claim.job.job) == claim.job.job;
  });
}

void NaivePlanner::start(Claim claim) {
  std::string& text = actions_.emplace_back(fmt::format("{}@", value_of(claim.job.job)));
  std::ranges::for_each(claim.placements,
                        [&](const auto& placement) { text += std::to_string(placement.first); });
  --std::ranges::find(waiting_, claim.job.job, &Demand::job)->starts;
  claim.is_running = true;
  claim.is_for_licence = false;
  claim.start = now_;
  claims_.push_back(std::move(claim));
}

void NaivePlanner::move_promises_earlier() {
  for (Claim& claim : claims_) {
    if (!claim.is_running && claim.start > now_) {
      const Claim old = std::exchange(claim, {});
      const auto sooner = soonest(old.job, old.start);
      claim = (sooner && sooner->start == now_ ? fit(old.job, now_, true) : sooner).value_or(old);
      claim.is_persistent = true;
      claim.is_for_licence = old.is_for_licence;
    }
  }
}

bool NaivePlanner::make_promise(const Demand& job, bool lacks_licence) {
  auto promise = soonest(job, kFarOff + 1ms);
  if (!promise) {
    return false;
  }
  const bool is_dated = promise->start < kFarOff;
  promise->made = now_;
  promise->is_for_licence = lacks_licence;
  promise->is_persistent = policy_.discipline == Discipline::conservative && is_dated;
  if (lacks_licence && !is_dated) {
    promise->placements.clear();
  }
  claims_.push_back(std::move(*promise));
  return is_dated || lacks_licence;
}

bool NaivePlanner::schedule_tier(bool is_soft) {
  bool may_promise = is_soft || policy_.discipline != Discipline::conservative;
  for (const Demand& job : waiting_) {
    while (job.starts > promises(job.job) && is_within_limits(job, is_soft) &&
           fits_when_idle(job)) {
      if (auto claim = fit(job, now_, true)) {
        start(std::move(*claim));
        continue;
      }
      if (policy_.discipline == Discipline::fcfs) {
        return false;
      }
      const auto for_licences =
          static_cast<size_t>(std::ranges::count(claims_, true, &Claim::is_for_licence));
      const bool lacks_licence = !job.needs.footprint.licences.fits_in(
          available({}, now_, job.needs.time_limit, true).others);
      if (!may_promise || promises() - for_licences >= policy_.promises() ||
          (lacks_licence && for_licences >= policy_.promises())) {
        break;
      }
      may_promise = make_promise(job, lacks_licence);
    }
  }
  return true;
}

Actions NaivePlanner::plan(Time now) {
  now_ = now;
  claims_.remove_if([](const Claim& claim) { return !claim.is_running && !claim.is_persistent; });
  if (std::exchange(has_freed_resources_, false)) {
    move_promises_earlier();
  }
  for (auto next = claims_.begin(); next != claims_.end();) {
    const bool is_due = !next->is_running && next->start <= now;
    if (is_due) {
      start(*next);
    }
    next = is_due ? claims_.erase(next) : std::next(next);
  }
  std::ranges::sort(waiting_, {},
                    [&](const Demand& job) { return std::pair(-priority(job), job.job); });
  const bool has_soft_limits = std::ranges::any_of(policy_.sections, [](const Section& section) {
    return std::ranges::any_of(section.job_policy.limits.running,
                               [](const Limit& limit) { return limit.soft < limit.hard; });
  });
  if (schedule_tier(true) && has_soft_limits) {
    schedule_tier(false);
  }
  std::erase_if(waiting_, [](const Demand& job) { return job.starts == 0; });
  return std::exchange(actions_, {});
}

}  // namespace drover::test
