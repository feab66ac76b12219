#pragma once

#include "core/protocol/agent_protocol.hpp"

namespace drover {

/// Fills in a member's own number, which only the server knows.
void fill_member_number(LaunchOrder& order, JobNumber number);

/// Brings the variables that quote an altered job's request up to date.
void update_bound_variables(Packed<Environment>& packed, const JobSpec& spec);

}  // namespace drover
