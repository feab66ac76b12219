#pragma once

#include <span>
#include <string>
#include <vector>

#include "dialects/slurm/commands/jobs/rows.hpp"
#include "dialects/slurm/commands/listing/listing.hpp"

// A job's steps as Slurm counts them, which includes the job's script.

namespace drover::frontend::slurm {

struct StepRow {
  const Row* row = nullptr;
  StepRecord record;
  bool is_batch = false;

  /// What follows the job's id and a dot: the step's number, or "batch".
  [[nodiscard]] std::string suffix() const;
  [[nodiscard]] std::string id() const { return row->id() + "." + suffix(); }
  [[nodiscard]] Duration run_time() const;
  [[nodiscard]] Tres tres() const { return {record.resources, record.nodes.size(), false}; }
};

/// The steps of the row's attempt that `targets` names, with the script first. The script's
/// processor time is what the other steps leave of the job's. It needs RowQuery::needs_steps.
std::vector<StepRow> steps_of(const Row& row, const Targets& targets = {});

/// Calls `visit` with each running step that the filter admits.
Result<> visit_running_steps(Client& client, JobFilter filter,
                             const std::function<void(const StepRow&)>& visit);

/// The fields of "squeue --steps".
std::span<const Field<StepRow>> step_fields();

}  // namespace drover::frontend::slurm
