#include "runtime/requests/budgets.hpp"

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

Result<> check_note(const std::string& note) {
  return note.size() > limits::kNote.count
             ? fail(Fault::over_limit, "a note may take at most {} bytes", limits::kNote.count)
             : Result<>{};
}

Result<> check_amount(Cost amount) {
  return amount <= Cost{} || amount > kLargestBudget
             ? fail(Fault::invalid, "the amount must be above 0, and at most {}",
                    to_string(kLargestBudget))
             : Result<>{};
}

Result<> check_account(const std::string& account, const Policy& policy) {
  if (!policy.has_budget(account) || account.size() > limits::kName.count ||
      printable(account) != account) {
    return fail(Fault::unknown_name,
                "account {} has no budget; set budget = true and allow = [...] in its section of "
                "drover.toml",
                quote(account));
  }
  return {};
}

}  // namespace

Result<> check_budget_command(const BudgetCommand& command, const Policy& policy, Time now) {
  DROVER_CHECK(check_authority(command.caller, Authority::manager, "change a budget"));
  return std::visit(
      Overloaded{[&](const MakeDeposit& request) -> Result<> {
                   const Deposit& deposit = request.deposit;
                   DROVER_CHECK(check_account(request.account, policy));
                   DROVER_CHECK(check_amount(deposit.amount));
                   if (deposit.until <= std::max(deposit.from, now) || deposit.from < Time{} ||
                       deposit.from > limits::kLatestTime ||
                       (deposit.until > limits::kLatestTime && deposit.until != kNever)) {
                     return fail(Fault::invalid,
                                 "a deposit must end after it begins, and after now");
                   }
                   return check_note(deposit.note);
                 },
                 [&](const Withdraw& request) {
                   return check_account(request.account, policy).and_then([&] {
                     return check_note(request.note);
                   });
                 },
                 [&](const Refund& request) {
                   return request.amount ? check_amount(*request.amount).and_then([&] {
                     return check_note(request.note);
                   })
                                         : check_note(request.note);
                 }},
      command.request);
}

}  // namespace drover
