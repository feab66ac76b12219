#pragma once

#include <span>
#include <string>
#include <string_view>

#include "dialects/slurm/commands/jobs/rows.hpp"
#include "dialects/slurm/commands/jobs/states.hpp"
#include "dialects/slurm/commands/listing/listing.hpp"

// The fields that squeue shows of a job. Other commands use them too.

namespace drover::frontend::slurm {

std::span<const Field<Row>> job_fields();

/// The value of one field. `name` must be a name that --Format accepts.
std::string field(const Row& row, std::string_view name);

/// The highest exit status of the job's steps. It needs RowQuery::needs_steps.
ExitStatus derived_exit_status(const Row& row);

}  // namespace drover::frontend::slurm
