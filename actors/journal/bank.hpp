#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "storage/batch_builder.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Owns the accounts' budgets. An attempt's charge goes into the same batch as its end, so it is
/// made exactly once. What is set aside for running jobs is not stored: the planner derives it.
class Bank {
 public:
  explicit Bank(const std::vector<Budget>& budgets);

  void charge(const Commit& commit, const Policy& policy, Time now);
  Result<LedgerPage> carry_out(const MakeDeposit& request, const Caller& caller, Time now);
  Result<LedgerPage> carry_out(const Withdraw& request, const Caller& caller, Time now);
  /// `history` has all of the job's entries so far.
  Result<LedgerPage> refund(const Refund& request, const std::vector<LedgerEntry>& history,
                            const Caller& caller, Time now);
  /// The budgets that have changed since the last call.
  std::vector<Budget> take_changed();
  /// Adds to the batch what the calls before have changed.
  void save(BatchBuilder& builder);

 private:
  Budget& budget_of(const std::string& account);
  /// Numbers the entry, and keeps it for save().
  LedgerEntry record(LedgerEntry entry);

  std::vector<LedgerEntry> unsaved_;
  std::map<std::string, Budget> budgets_;
  std::set<std::string> changed_;
};

}  // namespace drover
