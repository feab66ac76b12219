// Budgets, their ledgers and trials of a hook, as JSON.
#pragma once

#include <string>

#include "core/protocol/requests/site_requests.hpp"

namespace drover::frontend::json {

std::string budget(const BudgetView& view, Time now);
std::string ledger_entry(const LedgerEntry& entry);
std::string hook_trial(const HookTrial::Job& job);

}  // namespace drover::frontend::json
