#pragma once

#include <functional>

#include "client/submission/draft.hpp"
#include "client/sweeps/row_table.hpp"

namespace drover::frontend {

/// Makes a sweep of the job that `draft` makes: an array with a member for each row of the table.
/// It checks each row's request and paths.
Result<Draft> draft_sweep(const RowTable& table, Submitter submitter,
                          const std::function<Result<Draft>(const Submitter&)>& draft);

}  // namespace drover::frontend
