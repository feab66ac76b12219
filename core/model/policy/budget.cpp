#include "core/model/policy/budget.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "core/model/common/resources.hpp"

namespace drover {
namespace {

constexpr double kMillisecondsPerHour = 3'600'000;

Cost rounded_cost(double core_milliseconds) {
  return core_milliseconds > static_cast<double>(kLargestBudget.core_milliseconds)
             ? kEndlessCost
             : Cost{std::llround(core_milliseconds)};
}

}  // namespace

Cost Cost::of_hours(double hours) { return rounded_cost(hours * kMillisecondsPerHour); }

double Cost::hours() const { return static_cast<double>(core_milliseconds) / kMillisecondsPerHour; }

std::string to_string(Cost cost) {
  return fmt::format("{:.{}f} core-hours", cost.hours(), std::abs(cost.hours()) < 1 ? 4 : 2);
}

std::string_view to_string(LedgerEntry::Kind kind) {
  constexpr std::array<std::string_view, value_of(LedgerEntry::Kind::kCount)> kNames = {
      "deposit", "withdrawal", "charge", "refund"};
  return kNames.at(value_of(kind));
}

Cost Prices::cost_of(uint64_t cores, Bytes memory, uint64_t hundredths_of_gpus,
                     Duration time) const {
  const auto real = [](auto whole) { return static_cast<double>(whole); };
  const double rate = (real(cores) * core) + (real(hundredths_of_gpus) / kWholeGpu * gpu) +
                      (real(memory.count) / real(mebibytes(1024).count) * gibibyte);
  return rounded_cost(rate * real(time.count()));
}

Cost Budget::balance(Time now) const {
  Cost sum = Cost{} - debt;
  for (const Deposit& deposit : deposits) {
    sum += deposit.covers(now) ? deposit.left() : Cost{};
  }
  return sum;
}

Time Budget::next_deposit(Time now) const {
  Time next = kNever;
  for (const Deposit& deposit : deposits) {
    next = deposit.from > now ? std::min(next, deposit.from) : next;
  }
  return next;
}

void Budget::spend(Cost cost, Time started) {
  debt += cost;
  for (Deposit& deposit : deposits) {
    const Cost paid = deposit.covers(started) ? std::min(debt, deposit.left()) : Cost{};
    deposit.spent += paid;
    debt -= paid;
  }
}

void Budget::give_back(Cost cost, Time started) {
  const auto take_from = [&](Cost& spent) {
    const Cost part = std::min(cost, spent);
    spent -= part;
    cost -= part;
  };
  take_from(debt);
  // If those of its own time did not cover the attempt, a later deposit has paid the debt.
  for (const bool is_of_its_time : {true, false}) {
    for (Deposit& deposit : deposits | std::views::reverse) {
      if (deposit.covers(started) == is_of_its_time) {
        take_from(deposit.spent);
      }
    }
  }
}

}  // namespace drover
