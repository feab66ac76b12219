#include "actors/journal/bank.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/base/limits.hpp"

namespace drover {

Bank::Bank(const std::vector<Budget>& budgets) {
  for (const Budget& budget : budgets) {
    budgets_[budget.account] = budget;
  }
}

Budget& Bank::budget_of(const std::string& account) {
  return budgets_.try_emplace(account, Budget{account}).first->second;
}

LedgerEntry Bank::record(LedgerEntry entry) {
  entry.number = ++budget_of(entry.account).entries;
  changed_.insert(entry.account);
  return unsaved_.emplace_back(std::move(entry));
}

void Bank::save(BatchBuilder& builder) {
  for (size_t i = 0; i < unsaved_.size(); ++i) {
    builder.add(unsaved_[i]);
    if (i + 1 == unsaved_.size() || unsaved_[i + 1].account != unsaved_[i].account) {
      builder.add(budget_of(unsaved_[i].account));
    }
  }
  unsaved_.clear();
}

std::vector<Budget> Bank::take_changed() {
  std::vector<Budget> budgets;
  for (const std::string& account : std::exchange(changed_, {})) {
    budgets.push_back(budget_of(account));
  }
  return budgets;
}

void Bank::charge(const Commit& commit, const Policy& policy, Time now) {
  const auto charge_to = [&](const Credentials& who, const Charge& used) {
    if (!used.started || !policy.has_budget(who.account)) {
      return;
    }
    const Cost cost = policy.prices_in(who.queue).cost_of(used.cores, used.memory,
                                                          used.hundredths_of_gpus, used.ran);
    if (cost > Cost{}) {
      budget_of(who.account).spend(cost, *used.started);
      record({.account = who.account,
              .time = now,
              .amount = Cost{} - cost,
              .user = who.user,
              .job = JobId{commit.changes.back().job.number, used.member},
              .queue = who.queue,
              .started = used.started});
    }
  };
  for (const auto& [who, used] : commit.earlier_charges) {
    charge_to(who, used);
  }
  for (const Charge& used : commit.charges) {
    charge_to(commit.who, used);
  }
}

Result<LedgerPage> Bank::carry_out(const MakeDeposit& request, const Caller& caller, Time now) {
  Budget& budget = budget_of(request.account);
  Deposit deposit = request.deposit;
  Cost total = deposit.amount;
  for (const Deposit& earlier : budget.deposits) {
    total += earlier.amount;
  }
  if (budget.deposits.size() >= limits::kDepositsPerAccount || total > kLargestBudget) {
    return fail(Fault::over_limit,
                "an account may have {} deposits, of {} in all; use a new account",
                limits::kDepositsPerAccount, to_string(kLargestBudget));
  }
  deposit.number = static_cast<uint32_t>(budget.deposits.size() + 1);
  deposit.spent = {};
  budget.deposits.insert(
      std::ranges::upper_bound(budget.deposits, deposit.until, {}, &Deposit::until), deposit);
  budget.spend({}, now);
  return LedgerPage{{record({.account = request.account,
                             .time = now,
                             .kind = LedgerEntry::Kind::deposit,
                             .amount = deposit.amount,
                             .user = caller.user,
                             .note = deposit.note})}};
}

Result<LedgerPage> Bank::carry_out(const Withdraw& request, const Caller& caller, Time now) {
  std::vector<Deposit>& deposits = budget_of(request.account).deposits;
  const auto deposit = std::ranges::find(deposits, request.deposit, &Deposit::number);
  if (deposit == deposits.end() || deposit->left() == Cost{}) {
    return fail(Fault::wrong_state,
                "there is no deposit {} with anything left; see 'drover balance {}'",
                request.deposit, request.account);
  }
  const Cost left = deposit->left();
  deposit->amount = deposit->spent;
  return LedgerPage{{record({.account = request.account,
                             .time = now,
                             .kind = LedgerEntry::Kind::withdrawal,
                             .amount = Cost{} - left,
                             .user = caller.user,
                             .note = request.note})}};
}

Result<LedgerPage> Bank::refund(const Refund& request, const std::vector<LedgerEntry>& history,
                                const Caller& caller, Time now) {
  // A refund has the start of the attempt that it is for, so the two cancel out.
  std::map<std::tuple<JobId, Time, std::string, std::string>, Cost> paid_by_attempt;
  Cost paid;
  for (const LedgerEntry& entry : history) {
    paid_by_attempt[{entry.job.value(), entry.started.value(), entry.account, entry.queue}] -=
        entry.amount;
    paid -= entry.amount;
  }
  Cost rest = request.amount.value_or(paid);
  if (paid == Cost{} || rest > paid) {
    return fail(Fault::wrong_state,
                "job {} has {} charged and not refunded; see 'drover statement'",
                to_string(request.job), paid == Cost{} ? "nothing" : "only " + to_string(paid));
  }
  // The answer has one entry for each account, since an array may have millions of members.
  std::map<std::string, LedgerEntry> sums;
  for (const auto& [attempt, cost] : paid_by_attempt) {
    const auto& [job, started, account, queue] = attempt;
    if (const Cost part = std::min(cost, rest); part > Cost{}) {
      rest -= part;
      budget_of(account).give_back(part, started);
      LedgerEntry entry = record({account, 0, now, LedgerEntry::Kind::refund, part, caller.user,
                                  job, queue, started, request.note});
      entry.job = request.job;
      entry.amount += sums[account].amount;
      sums[account] = std::move(entry);
    }
  }
  LedgerPage page;
  for (auto& [account, sum] : sums) {
    page.entries.push_back(std::move(sum));
  }
  return page;
}

}  // namespace drover
