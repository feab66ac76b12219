// The budgets of accounts. docs/admin/budgets.md describes them.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/ids.hpp"
#include "core/base/units.hpp"

namespace drover {

/// An amount of core time. It is a whole number, so that a statement adds up exactly.
struct Cost {
  int64_t core_milliseconds = 0;
  DROVER_FIELDS(core_milliseconds)
  auto operator<=>(const Cost&) const = default;

  static Cost of_hours(double hours);
  [[nodiscard]] double hours() const;
  Cost operator+(Cost more) const { return {core_milliseconds + more.core_milliseconds}; }
  Cost operator-(Cost less) const { return {core_milliseconds - less.core_milliseconds}; }
  Cost& operator+=(Cost more) { return *this = *this + more; }
  Cost& operator-=(Cost less) { return *this = *this - less; }
};

/// The most that an account's deposits may come to: a hundred thousand million core-hours.
inline constexpr Cost kLargestBudget{360'000'000'000'000'000};
/// What a job with no time limit could cost. No budget covers it.
inline constexpr Cost kEndlessCost{kLargestBudget.core_milliseconds + 1};

/// Returns text such as "12.5 core-hours".
std::string to_string(Cost cost);

/// What an hour of each resource costs, in core-hours.
struct Prices {
  double core = 1;
  double gpu = 0;
  double gibibyte = 0;
  DROVER_FIELDS(core, gpu, gibibyte)

  [[nodiscard]] Cost cost_of(uint64_t cores, Bytes memory, uint64_t hundredths_of_gpus,
                             Duration time) const;
};

struct Deposit {
  uint32_t number = 0;
  Cost amount;
  Cost spent;
  Time from;
  Time until = kNever;
  std::string note;
  DROVER_FIELDS(number, amount, spent, from, until, note)

  [[nodiscard]] bool covers(Time time) const { return from <= time && time < until; }
  [[nodiscard]] Cost left() const { return amount - spent; }
};

/// What an account has been given, and what it has spent.
struct Budget {
  std::string account;
  std::vector<Deposit> deposits;  ///< In the order of their ends, which is the order of their use.
  Cost debt;                      ///< What no deposit has covered. The next one does.
  uint64_t entries = 0;           ///< The length of its ledger.
  DROVER_FIELDS(account, deposits, debt, entries)

  /// What can be spent on a job that starts now. It is negative if the account is overdrawn.
  [[nodiscard]] Cost balance(Time now) const;
  /// When a deposit next begins.
  [[nodiscard]] Time next_deposit(Time now) const;
  /// Pays for an attempt, and any debt, from the deposits that were in force when it started.
  void spend(Cost cost, Time started);
  /// Undoes spend().
  void give_back(Cost cost, Time started);
};

/// One line of an account's statement.
struct LedgerEntry {
  enum class Kind : uint8_t { deposit, withdrawal, charge, refund, kCount };

  std::string account;
  uint64_t number = 0;
  Time time;
  Kind kind = Kind::charge;
  Cost amount;       ///< It is negative if it takes from the account.
  std::string user;  ///< The job's owner for a charge, and otherwise who asked for the change.
  std::optional<JobId> job;
  std::string queue;
  std::optional<Time> started;
  std::string note;
  DROVER_FIELDS(account, number, time, kind, amount, user, job, queue, started, note)
};

std::string_view to_string(LedgerEntry::Kind kind);

}  // namespace drover
