#include "planner/parties.hpp"

#include <algorithm>
#include <utility>

namespace drover {

Load Party::headroom(Tier tier) const {
  Load room;
  room.amounts.fill(Limit::kNone);
  for (const Tally* tally : tallies) {
    for (const LimitedResource measure : kLimitedResources) {
      const uint64_t limit = tally->limit(measure, tier);
      room[measure] = std::min(room[measure], limit - std::min(limit, tally->load[measure]));
    }
  }
  return room;
}

Party& Parties::of(const Credentials& who) {
  const auto [found, is_new] = parties_.try_emplace(who);
  Party& party = found->second;
  if (!is_new) {
    return party;
  }
  party = {.who = &found->first, .number = parties_.size() - 1, .share = &fairshare_.leaf_of(who)};
  for (const Credential kind : kCredentials) {
    party.credential_points += policy_->weights.credentials.at(value_of(kind)) *
                               policy_->treatment(kind, who.of(kind)).priority;
  }
  for (const LimitRule& rule : policy_->rules_for(who)) {
    party.tallies.push_back(
        &tallies_.try_emplace({rule.kind, rule.name, rule.user}, Tally{rule}).first->second);
    has_soft_limits_ =
        has_soft_limits_ || std::ranges::any_of(rule.limits->running, [](const Limit& limit) {
          return limit.soft < limit.hard;
        });
  }
  return party;
}

void Parties::count(const Party& party, const Load& load, int64_t times) {
  for (Tally* tally : party.tallies) {
    for (const LimitedResource measure : kLimitedResources) {
      tally->load[measure] += static_cast<uint64_t>(times) * load[measure];
    }
  }
}

void Parties::charge(Party& party, const Load& load, int64_t times, Time now) {
  const double cores = static_cast<double>(times) * fairshare_.charge_for(load);
  party.used.change(cores, 0, now, policy_->fairshare.half_life);
  fairshare_.change(*party.share, cores, 0, now);
  targets_.change(*party.who, {.running_cores = cores}, now);
  if (!std::exchange(party.is_unsaved, true)) {
    unsaved_.push_back(&party);
  }
}

void Parties::charge_in_advance(Party& party, const Load& load, int64_t times, Time now) {
  const double cores = static_cast<double>(times) * fairshare_.charge_for(load);
  fairshare_.change(*party.share, 0, cores, now);
  targets_.change(*party.who, {.promised_cores = cores}, now);
}

void Parties::add_past(Party& party, const Consumption& past, Time now) {
  const double core_seconds = past.core_seconds_at(now, policy_->fairshare.half_life);
  party.used.change(0, 0, now, policy_->fairshare.half_life);
  party.used.core_seconds = std::max(party.used.core_seconds + core_seconds, 0.0);
  fairshare_.add_past(*party.share, core_seconds, now);
  targets_.change(*party.who, {core_seconds}, now);
}

void Parties::recall(const UsageRecord& record, Time now) {
  constexpr double kForgotten = 1e-3;
  const Consumption past{record.core_seconds, record.at};
  if (past.core_seconds_at(now, policy_->fairshare.half_life) < kForgotten) {
    faded_.push_back({record.who});
    return;
  }
  Party& party = of(record.who);
  party.recorded = record.at;
  add_past(party, past, now);
}

void Parties::catch_up(Party& party, const Load& load, Time started, Time now) {
  add_past(party,
           {.at = std::max(started, party.recorded), .running_cores = fairshare_.charge_for(load)},
           now);
}

void Parties::import_past_job(const PastJob& job, Time now) {
  Party& party = of(job.who);
  const Consumption during{.at = job.ended - job.ran,
                           .running_cores = static_cast<double>(job.cores)};
  add_past(party, {during.core_seconds_at(job.ended, policy_->fairshare.half_life), job.ended},
           now);
  charge(party, {}, 0, now);  // So that it is saved.
}

void Parties::refund(Party& party, const Load& load, Time ended, Time now) {
  add_past(party, {.at = ended, .running_cores = -fairshare_.charge_for(load)}, now);
}

double Parties::fairshare_points(const Party& party, Time now) const {
  const double weight = policy_->weights.fairshare;
  return (weight == 0 ? 0 : weight * fairshare_.standing(*party.share, now)) +
         targets_.points(*party.who, now);
}

std::vector<UsageRecord> Parties::take_unsaved() {
  std::vector<UsageRecord> records = std::exchange(faded_, {});
  for (Party* party : std::exchange(unsaved_, {})) {
    party->is_unsaved = false;
    records.push_back({*party->who, party->used.core_seconds, party->used.at});
  }
  return records;
}

std::vector<UsageRecord> Parties::all(Time now) const {
  std::vector<UsageRecord> records;
  records.reserve(parties_.size());
  for (const auto& [who, party] : parties_) {
    records.push_back({who, party.used.core_seconds_at(now, policy_->fairshare.half_life), now});
  }
  return records;
}

std::vector<Demand> Parties::backlogs() const {
  std::vector<Demand> demands;
  for (const auto& [key, tally] : tallies_) {
    for (const auto& [job, demand] : tally.backlog) {
      demands.push_back(demand);
    }
  }
  return demands;
}

}  // namespace drover
