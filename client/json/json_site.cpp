#include "client/json/json_site.hpp"

#include "client/json/json_object.hpp"

namespace drover::frontend::json {

std::string budget(const BudgetView& view, Time now) {
  Json deposits = Json::array();
  for (const Deposit& deposit : view.budget.deposits) {
    deposits.push_back(
        Object()
            .add("number", deposit.number)
            .add("core_hours", deposit.amount.hours())
            .add("spent", deposit.spent.hours())
            .add("from", deposit.from)
            .add("until", deposit.until == kNever ? std::nullopt : std::optional(deposit.until))
            .add("note", unless_empty(deposit.note))
            .json());
  }
  const Cost balance = view.budget.balance(now);
  return Object()
      .add("account", view.budget.account)
      .add("balance", balance.hours())
      .add("set_aside", view.set_aside.hours())
      .add("available", (balance - view.set_aside).hours())
      .add("deposits", deposits)
      .text();
}

std::string ledger_entry(const LedgerEntry& entry) {
  return Object()
      .add("account", entry.account)
      .add("number", entry.number)
      .add("time", entry.time)
      .add("kind", to_string(entry.kind))
      .add("core_hours", entry.amount.hours())
      .add("user", entry.user)
      .add("job", entry.job ? std::optional(to_string(*entry.job)) : std::nullopt)
      .add("queue", unless_empty(entry.queue))
      .add("started", entry.started)
      .add("note", unless_empty(entry.note))
      .text();
}

std::string hook_trial(const HookTrial::Job& job) {
  Json changes = Json::array();
  for (const auto& [field, value] : job.changes) {
    changes.push_back(Object().add("field", field).add("value", value).json());
  }
  return Object().add("name", job.name).add("changes", changes).add("refusal", job.refusal).text();
}

}  // namespace drover::frontend::json
