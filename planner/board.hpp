#pragma once

#include <list>
#include <optional>
#include <vector>

#include "planner/estate.hpp"
#include "planner/line.hpp"
#include "planner/parties.hpp"
#include "planner/predictor.hpp"
#include "planner/runs.hpp"

namespace drover {

/// Where a promise waits for jobs with no time limit, others may use its room for this long.
inline constexpr Duration kBlindBackfill = std::chrono::days(1);

/// Room that is set aside for a waiting job.
struct Promise {
  Applicant holder;
  Slot slot;
  Time first_start;                ///< The start that it was promised when it first had one.
  std::optional<Time> blind_from;  ///< Its claim starts then, if its slot has no date.
  /// The job in whose turn it came, and where that one stood.
  std::optional<std::pair<JobNumber, Line::Footing>> lender;
  bool lasts = false;  ///< Beyond the pass that made it.
  /// Its holder lacks a licence. Such promises are counted apart from those for cores.
  bool is_for_licence = false;
};

/// A job that had a promise in the last pass.
struct Keeper {
  JobNumber turn{};
  Time first_start;
};

/// All that the planner knows, and the moves that keep its parts in step. Pass decides which to
/// make.
struct Board {
  using Promises = std::list<Promise>;

  Board(Policy rules, const std::vector<Reservation>& bookings, Predictor past);
  Board(const Board&) = delete;
  Board& operator=(const Board&) = delete;
  ~Board() = default;

  void want(Demand demand);
  /// Takes one of the job's starts out of the line.
  void take(JobNumber job);
  /// Drops a run whose job has not been told of it, and puts the job back in line.
  void abandon(const Run& run);

  void promise(Promise made);
  /// Takes a promise's claim off the estate (-1), or puts it there (1).
  void book(const Promise& promise, int64_t times);
  /// With `is_kept`, the job is about to start, so the lender stays where it has stepped to.
  Promises::iterator withdraw(Promises::iterator promise, bool is_kept = false);
  template <class Test>
  void withdraw_if(const Test& test) {
    for (auto next = promises.begin(); next != promises.end();) {
      next = test(*next) ? withdraw(next) : std::next(next);
    }
  }

  Policy policy;
  Estate estate;
  Parties parties;
  Predictor predictor;
  Line line;
  Runs runs;
  Promises promises;
  size_t licence_promises = 0;  ///< How many of those are for a licence.
  std::vector<Keeper> keepers;
  Time now;
  Time calendar_changes = Time::min();
  bool has_room_grown = false;  ///< Beyond what the promises that last were counting on.
  uint64_t last_allocation = 0;

 private:
  void enter(Party& party, const Demand& demand);
  void leave(JobNumber job);
};

}  // namespace drover
