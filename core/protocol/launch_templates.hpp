#pragma once

#include "core/model/job/job_spec.hpp"
#include "core/protocol/agent_protocol.hpp"

namespace drover {

/// Fills in the {number} placeholders of a launch, since only the server knows a member's own job
/// number.
void fill_member_number(LaunchOrder& order, JobNumber number);

/// Fills in the columns of a sweep's member, and sets a variable for each.
void fill_row(LaunchOrder& order, const Sweep& sweep, const SweepRow& row);

/// Fills in the placeholders that an agent of release 0.1.0 does not know. Those that only the
/// node could fill, such as {gpu_ids}, are empty.
void fill_for_old_agent(LaunchOrder& order);

/// Updates the variables that quote the job's request, after the job has been altered.
void update_bound_variables(Packed<Environment>& packed, const JobSpec& spec);

}  // namespace drover
