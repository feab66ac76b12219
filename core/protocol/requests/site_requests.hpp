// The requests about a site's budgets and its hook, with their responses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/common/access.hpp"
#include "core/model/policy/budget.hpp"
#include "core/protocol/requests/job_requests.hpp"

namespace drover {

struct MakeDeposit {
  std::string account;
  Deposit deposit;
  DROVER_FIELDS(account, deposit)
};

/// Takes back what is left of a deposit.
struct Withdraw {
  std::string account;
  uint32_t deposit = 0;
  std::string note;
  DROVER_FIELDS(account, deposit, note)
};

/// Gives back what a job, a whole array or one member was charged.
struct Refund {
  JobId job;
  std::optional<Cost> amount;  ///< Absent means all that has not been given back yet.
  std::string note;
  DROVER_FIELDS(job, amount, note)
};

struct ListBudgets {};

struct BudgetView {
  Budget budget;
  Cost set_aside;  ///< The greatest costs of its jobs that are running.
  DROVER_FIELDS(budget, set_aside)
};

struct Budgets {
  std::vector<BudgetView> budgets;
  Time now;
  DROVER_FIELDS(budgets, now)
};

struct ReadLedger {
  std::string account;
  Time since;
  Time until = kNever;
  uint64_t after = 0;  ///< Of the entries at the time `since`, only those above this number.
  DROVER_FIELDS(account, since, until, after)
};

/// A page of a statement, or the entries that a change has made.
struct LedgerPage {
  std::vector<LedgerEntry> entries;
  bool has_more = false;
  DROVER_FIELDS(entries, has_more)
};

/// Runs a hook that is not installed on some jobs, which are not submitted.
struct TryHook {
  std::string source;
  Submit submit;
  KeyHolder submitter;  ///< If it has no user, the caller submits.
  DROVER_FIELDS(source, submit, submitter)
};

struct HookTrial {
  struct Change {
    std::string field;
    std::string value;
    DROVER_FIELDS(field, value)
  };
  struct Job {
    std::string name;
    std::vector<Change> changes;
    std::optional<std::string> refusal;
    DROVER_FIELDS(name, changes, refusal)
  };
  std::vector<Job> jobs;
  DROVER_FIELDS(jobs)
};

}  // namespace drover
