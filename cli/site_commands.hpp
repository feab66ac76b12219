// The commands for budgets and the hook.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace drover::frontend {

struct BudgetArgs {
  std::string account;
  std::optional<double> hours;
  std::optional<Time> from;
  std::optional<Time> until;
  uint32_t deposit = 0;
  std::vector<JobId> jobs;
  std::string note;
  bool as_csv = false;
};

Result<Exit> balance(const BudgetArgs& args, Format format);
Result<Exit> statement(const BudgetArgs& args, Format format);
Result<Exit> deposit(const BudgetArgs& args, Format format);
Result<Exit> withdraw(const BudgetArgs& args, Format format);
Result<Exit> refund(const BudgetArgs& args, Format format);

Result<Exit> try_hook(const std::string& file, const std::optional<std::string>& user,
                      const SubmitArgs& sample, Format format);

}  // namespace drover::frontend
