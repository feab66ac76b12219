#include "planner/pass.hpp"

#include <algorithm>

#include "planner/bailiff.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

// The adaptive policy's bets.
constexpr Duration kShortRun = 650s;
/// By how much short jobs may put off an aged job's promise, in all.
constexpr Duration kLongestSlip = 354min;
constexpr double kGuessMargin = 1.5;

Floorspace floorspace_of(const Least& least, Duration time_limit, Duration exposure) {
  const Flavour* flavour = least.flavour;
  return {least.on_node,
          least.nodes,
          least.load[LimitedResource::cores],
          {flavour == nullptr ? nullptr : &flavour->sample,
           flavour == nullptr ? nullptr : &flavour->access, time_limit, exposure}};
}

}  // namespace

Decisions Pass::run() && {
  Board& board = *board_;
  board.estate.advance(board.now);
  board.withdraw_if([](const Promise& promise) { return !promise.lasts; });
  keepers_ = std::exchange(board.keepers, {});
  board.line.set_time(board.now);
  usher_.enforce_reservations();
  usher_.admit_awaiting();
  usher_.abandon_stale();
  if (std::exchange(board.has_room_grown, false)) {
    revisit_promises();
  }
  honour_promises();
  if (serve(Tier::soft) && board.parties.has_soft_limits()) {
    serve(Tier::hard);
  }
  usher_.admit_awaiting();
  usher_.resume_suspended();
  remember_promises();
  decisions_.wake = std::min(decisions_.wake, board.calendar_changes);
  return std::move(decisions_);
}

/// Moves each as early as the others allow.
void Pass::revisit_promises() {
  for (Promise& promise : board_->promises) {
    if (promise.slot.start <= board_->now) {
      continue;
    }
    const Wish wish = promise.holder.wish();
    Timeline& timeline = board_->estate.timeline(promise.holder.vantage);
    board_->book(promise, -1);
    auto slot = timeline.earliest(wish, board_->now, promise.slot.start);
    if (slot && slot->start == board_->now) {
      // Room that an overdue job still holds is no gain, and would cut that job short.
      auto seats = timeline.seats_now(wish, board_->now);
      slot = seats ? std::optional(Slot{board_->now, std::move(*seats)}) : std::nullopt;
    }
    if (slot) {
      promise.slot = std::move(*slot);
    }
    board_->book(promise, 1);
  }
}

void Pass::honour_promises() {
  Board& board = *board_;
  for (auto next = board.promises.begin(); next != board.promises.end();) {
    if (next->slot.start > board.now) {
      ++next;
      continue;
    }
    const Promise due = *next;
    const Applicant& holder = due.holder;
    next = board.withdraw(next, true);
    std::optional<Clearance> clearance;
    if (board.estate.is_open(due.slot.seats, holder.access, board.now, holder.needs.time_limit)) {
      clearance = Bailiff(board.estate, board.runs, holder, true, board.now).select(due.slot.seats);
    }
    if (!clearance || !clearance->victims.empty()) {
      auto elsewhere = board.estate.timeline().seats_now(holder.wish(), board.now);
      clearance = elsewhere ? Clearance{std::move(*elsewhere)} : std::move(clearance);
    }
    if (clearance) {
      usher_.start_pending(holder, std::move(*clearance), due.first_start);
    }
  }
}

bool Pass::has_free_cores() const {
  return std::ranges::any_of(board_->estate.timelines(),
                             [&](Timeline& one) { return one.free_cores(board_->now) > 0; });
}

bool Pass::serve(Tier tier) {
  const Policy& policy = board_->policy;
  const bool is_conservative = policy.discipline == Discipline::conservative;
  // A promise that lasts, or that ends overtime, matters even while nothing is free.
  const bool always_promises = is_thorough_ || is_conservative || !board_->runs.extending().empty();
  Next next = is_conservative && tier == Tier::hard ? Next::backfill : Next::head;
  while (next == Next::head && (always_promises || has_free_cores())) {
    if (board_->promises.size() - board_->licence_promises >= policy.promises()) {
      next = Next::backfill;
    } else if (const auto head = next_head(tier); !head) {
      return true;
    } else if (!try_to_start(*head)) {
      next = promise(*head, tier);
    }
  }
  if (next == Next::backfill) {
    backfill(tier);
  }
  return next != Next::nothing;
}

std::optional<Pass::Pick> Pass::next_head(Tier tier) {
  const Line& line = board_->line;
  const Line::Test test = may_be_promised(tier);
  std::optional<Candidate> head = line.first(test);
  if (!head) {
    return std::nullopt;
  }
  // Standings shift with every start, so a wide job would never keep a promise for long enough if
  // fairshare alone could take it away.
  const auto keeper = std::ranges::find_if(keepers_, [&](const Keeper& one) {
    return one.turn == head->job || line.passes(one.turn, test);
  });
  if (keeper != keepers_.end()) {
    const Candidate kept = line.candidate(keeper->turn);
    head = line.rank_without_fairshare(*head) < line.rank_without_fairshare(kept) ? head : kept;
  }
  return Pick{line.in_turn_of(*head, test), head->job};
}

std::optional<Time> Pass::first_promise(JobNumber turn) const {
  const auto keeper = std::ranges::find(keepers_, turn, &Keeper::turn);
  return keeper == keepers_.end() ? std::nullopt : std::optional(keeper->first_start);
}

Pass::Next Pass::promise(const Pick& head, Tier tier) {
  Board& board = *board_;
  const Discipline discipline = board.policy.discipline;
  const Next otherwise = discipline == Discipline::fcfs ? Next::nothing : Next::backfill;
  if (discipline == Discipline::fcfs && !is_thorough_ && board.runs.extending().empty()) {
    return otherwise;
  }
  Promise made{head.job.applicant()};
  const Wish wish = made.holder.wish();
  Timeline& timeline = board.estate.timeline(made.holder.vantage);
  made.is_for_licence =
      discipline != Discipline::fcfs && !timeline.has_licences_now(wish, board.now);
  auto slot = timeline.earliest(wish, board.now);
  if (!slot || slot->start > kFarOff) {
    return otherwise;
  }
  const bool is_firm =
      discipline != Discipline::adaptive || board.line.priorities().is_aged(head.job.since);
  made.first_start = is_firm ? first_promise(head.turn).value_or(slot->start) : slot->start;
  if (std::max(made.first_start, slot->start) <= board.now && !board.runs.extending().empty()) {
    if (auto clearance = Bailiff(board.estate, board.runs, made.holder, true, board.now)
                             .select(timeline.search_at(wish, board.now));
        clearance && timeline.has_licences_at(wish, board.now)) {
      take_turn(head);
      usher_.start_pending(std::move(made.holder), std::move(*clearance), made.first_start);
      return Next::head;
    }
  }
  const bool is_dated = slot->start < kFarOff;
  const bool is_for_licence = made.is_for_licence;
  made.slot = std::move(*slot);
  if (is_for_licence && !is_dated) {
    made.slot.seats.clear();  // Nobody knows when it will need them.
  }
  made.blind_from = is_dated ? std::nullopt : std::optional(board.now + kBlindBackfill);
  made.lasts = discipline == Discipline::conservative && is_dated && tier == Tier::soft;
  if (head.turn != head.job.job) {
    made.lender = {head.turn, board.line.step_back(head.turn, head.job.job)};
  }
  if (const auto keeper = std::ranges::find(keepers_, head.turn, &Keeper::turn);
      keeper != keepers_.end()) {
    keepers_.erase(keeper);
  }
  board.promise(std::move(made));
  return (is_dated || is_for_licence) && discipline != Discipline::fcfs ? Next::head : otherwise;
}

void Pass::backfill(Tier tier) {
  // After so many starts, more are likely enough to pay for a look at every party.
  constexpr size_t kBurst = 8;
  const Line::Test test = fits_now(tier);
  const auto start = [&](const Candidate& turn) {
    if (const Pick pick{board_->line.in_turn_of(turn, test), turn.job}; !try_to_start(pick)) {
      stuck_.push_back(pick.job.job);
    }
  };
  for (size_t starts = 1; const auto next = board_->line.first(test); ++starts) {
    start(*next);
    if (starts == kBurst) {
      board_->line.take_all(test, start);
    }
  }
}

bool Pass::try_to_start(const Pick& pick) {
  Board& board = *board_;
  const Wish wish = wish_of(pick.job);
  Timeline& own = board.estate.timeline(pick.job.flavour->vantage);
  auto seats = board.estate.timeline().seats_now(wish, board.now);
  if (!seats && (&own == &board.estate.timeline() || !own.can_start(wish, board.now))) {
    return false;
  }
  Applicant applicant = pick.job.applicant();
  auto clearance = seats ? Clearance{std::move(*seats)}
                         : Bailiff(board.estate, board.runs, applicant, false, board.now)
                               .select(own.search_now(wish, board.now));
  if (clearance) {
    const std::optional<Time> promised = first_promise(pick.turn);
    take_turn(pick);
    usher_.start_pending(std::move(applicant), std::move(*clearance), promised);
  }
  return clearance.has_value();
}

void Pass::take_turn(const Pick& pick) {
  if (const auto keeper = std::ranges::find(keepers_, pick.turn, &Keeper::turn);
      keeper != keepers_.end()) {
    keepers_.erase(keeper);
  }
  if (pick.turn != pick.job.job) {
    board_->line.step_back(pick.turn, pick.job.job);
  }
}

void Pass::remember_promises() {
  Board& board = *board_;
  for (const Promise& promise : board.promises) {
    if (!promise.lasts) {
      board.keepers.push_back(
          {promise.lender ? promise.lender->first : promise.holder.job, promise.first_start});
    }
    const Time due =
        promise.lasts ? promise.slot.start : std::max(promise.first_start, promise.slot.start);
    if (due > board.now && due < kFarOff && (promise.lasts || !board.runs.extending().empty())) {
      decisions_.wake = std::min(decisions_.wake, due);
    }
  }
  // Those that this pass did not get as far as have not been displaced.
  for (const Keeper& keeper : keepers_) {
    if (board.keepers.size() < board.policy.promises() + board.licence_promises &&
        board.line.starts(keeper.turn) > 0) {
      board.keepers.push_back(keeper);
    }
  }
}

Duration Pass::exposure(Duration time_limit, Duration guess) const {
  const Board& board = *board_;
  if (board.policy.discipline != Discipline::adaptive || board.promises.empty() ||
      guess == kNoTimeLimit) {
    return time_limit;
  }
  const auto for_cores = std::ranges::find(board.promises, false, &Promise::is_for_licence);
  const Promise& head = for_cores == board.promises.end() ? board.promises.front() : *for_cores;
  const bool is_short = guess < kShortRun;
  if (board.line.priorities().is_aged(head.holder.since)) {
    return is_short && end_of(board.now, time_limit) <= head.first_start + kLongestSlip
               ? Duration(0)
               : time_limit;
  }
  return is_short ? Duration(0)
                  : std::min(time_limit, std::chrono::round<Duration>(guess * kGuessMargin));
}

Wish Pass::wish_of(const Candidate& job) const {
  const Duration limit = job.needs->time_limit;
  return {&job.needs->footprint, &job.flavour->access, limit, exposure(limit, job.guess)};
}

Line::Test Pass::fits_now(Tier tier) const {
  Estate& estate = board_->estate;
  return {tier,
          [this, &estate](const Least& least) {
            const Floorspace floorspace =
                floorspace_of(least, least.time_limit, exposure(least.time_limit, least.guess));
            const auto may_start = [&](Timeline& timeline) {
              return timeline.may_start(floorspace, board_->now);
            };
            return least.flavour == nullptr ? std::ranges::any_of(estate.timelines(), may_start)
                                            : may_start(estate.timeline(least.flavour->vantage));
          },
          [this, &estate](const Candidate& job) {
            return std::ranges::count(stuck_, job.job) == 0 &&
                   estate.timeline(job.flavour->vantage).can_start(wish_of(job), board_->now);
          }};
}

Line::Test Pass::may_be_promised(Tier tier) const {
  const bool needs_licences = board_->licence_promises >= board_->policy.promises();
  // A job that could not start on an idle cluster can be promised nothing, so it holds nobody back.
  return {tier,
          [this, needs_licences](const Least& least) {
            const Floorspace floorspace = floorspace_of(least, least.time_limit, least.time_limit);
            return (!needs_licences || least.flavour == nullptr ||
                    board_->estate.timeline(least.flavour->vantage)
                        .has_licences_now(floorspace.sample, board_->now)) &&
                   board_->estate.idle().may_start(floorspace, board_->now);
          },
          [this, needs_licences](const Candidate& job) {
            Wish wish = wish_of(job);
            wish.exposure = wish.time_limit;
            return (!needs_licences || board_->estate.timeline(job.flavour->vantage)
                                           .has_licences_now(wish, board_->now)) &&
                   board_->estate.idle().can_start(wish, board_->now);
          }};
}

}  // namespace drover
