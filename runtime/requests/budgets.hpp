#pragma once

#include "core/protocol/messages/messages.hpp"

namespace drover {

/// Checks what can be checked without the budget itself, which the journal owns.
Result<> check_budget_command(const BudgetCommand& command, const Policy& policy, Time now);

}  // namespace drover
