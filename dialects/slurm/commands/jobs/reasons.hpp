#pragma once

#include <string>
#include <string_view>

#include "dialects/slurm/commands/jobs/rows.hpp"

namespace drover::frontend::slurm {

/// Slurm's word for why a job waits or has failed. It needs RowQuery::needs_reasons.
std::string_view reason_of(const Row& row);

/// The dependencies that a job still waits for, as in "afterok:12(unfulfilled)". It needs
/// RowQuery::needs_parents.
std::string open_dependencies(const Row& row);

}  // namespace drover::frontend::slurm
