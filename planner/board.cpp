#include "planner/board.hpp"

#include <algorithm>

namespace drover {
namespace {

std::vector<Reservation> all_of(std::vector<Reservation> configured,
                                const std::vector<Reservation>& bookings) {
  configured.insert(configured.end(), bookings.begin(), bookings.end());
  return configured;
}

bool is_full(const Tally* tally) {
  return tally->in_line >= tally->rule.limits->queued.soft &&
         tally->rule.limits->queued.soft < tally->rule.limits->queued.hard;
}

}  // namespace

Board::Board(Policy rules, const std::vector<Reservation>& bookings, Predictor past)
    : policy(std::move(rules)),
      estate(policy, all_of(policy.reservations, bookings)),
      parties(policy),
      predictor(std::move(past)),
      line(policy, estate, parties, predictor),
      runs(estate, parties, line) {}

void Board::enter(Party& party, const Demand& demand) {
  if (const auto full = std::ranges::find_if(party.tallies, is_full); full != party.tallies.end()) {
    (*full)->backlog[demand.job] = demand;
    return;
  }
  for (Tally* tally : party.tallies) {
    ++tally->in_line;
  }
  line.insert(party, demand);
}

void Board::leave(JobNumber job) {
  const Party& party = *line.candidate(job).party;
  line.erase(job);
  for (Tally* tally : party.tallies) {
    --tally->in_line;
  }
  for (Tally* tally : party.tallies) {
    while (!tally->backlog.empty() && !is_full(tally)) {
      Demand next = std::move(tally->backlog.extract(tally->backlog.begin()).mapped());
      next.since = now;
      enter(parties.of(next.who), next);
    }
  }
}

void Board::want(Demand demand) {
  const JobNumber job = demand.job;
  // The job does not know of these, so its count includes them.
  for (auto next = runs.awaiting().begin(); next != runs.awaiting().end();) {
    if (const Run& run = *(next++)->second; run.holder.job == job) {
      demand.starts > 0 ? static_cast<void>(--demand.starts) : runs.remove(run, now);
    }
  }
  if (line.starts(job) == 0) {
    Party& party = parties.of(demand.who);
    for (Tally* tally : party.tallies) {
      tally->backlog.erase(job);
    }
    if (demand.starts > 0) {
      enter(party, demand);
    }
    return;
  }
  const Candidate old = line.candidate(job);
  if (demand.starts >= std::max(line.withheld(job), 1U) && *old.needs == demand.needs) {
    line.set_starts(job, demand.starts, line.withheld(job));
    return;
  }
  if (line.withheld(job) > 0) {
    withdraw_if([&](const Promise& promise) { return promise.holder.job == job; });
    has_room_grown = true;
  }
  if (demand.starts == 0) {
    leave(job);
    return;
  }
  line.erase(job);
  demand.since = old.since;
  line.insert(*old.party, demand);
}

void Board::take(JobNumber job) {
  line.starts(job) == 1 ? leave(job)
                        : line.set_starts(job, line.starts(job) - 1, line.withheld(job));
}

void Board::abandon(const Run& run) {
  const Demand demand = run.holder.demand(1);
  runs.remove(run, now);
  has_room_grown = true;
  if (const uint32_t starts = line.starts(demand.job); starts > 0) {
    line.set_starts(demand.job, starts + 1, line.withheld(demand.job));
  } else {
    enter(parties.of(demand.who), demand);
  }
}

void Board::book(const Promise& promise, int64_t times) {
  const Applicant& holder = promise.holder;
  const Window window{promise.blind_from.value_or(promise.slot.start),
                      end_of(promise.slot.start, holder.needs.time_limit)};
  estate.claim(window, promise.slot.seats, holder.needs.footprint.licences, holder, times);
  Parties::count(*holder.party, load_of(holder.needs.footprint), times);
}

void Board::promise(Promise made) {
  const Applicant& holder = promises.emplace_back(std::move(made)).holder;
  book(promises.back(), 1);
  licence_promises += promises.back().is_for_licence ? 1 : 0;
  line.set_starts(holder.job, line.starts(holder.job), line.withheld(holder.job) + 1);
  if (promises.back().lasts) {
    parties.charge_in_advance(*holder.party, load_of(holder.needs.footprint), 1, now);
    line.reprice(*holder.party);
  }
}

Board::Promises::iterator Board::withdraw(Promises::iterator promise, bool is_kept) {
  const Applicant& holder = promise->holder;
  book(*promise, -1);
  licence_promises -= promise->is_for_licence ? 1 : 0;
  line.set_starts(holder.job, line.starts(holder.job), line.withheld(holder.job) - 1);
  if (promise->lasts) {
    parties.charge_in_advance(*holder.party, load_of(holder.needs.footprint), -1, now);
  }
  if (const auto& lender = promise->lender; lender && !is_kept && line.starts(lender->first) > 0) {
    line.move(lender->first, lender->second);
  }
  return promises.erase(promise);
}

}  // namespace drover
