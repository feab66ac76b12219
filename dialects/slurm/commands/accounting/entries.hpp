#pragma once

#include <span>
#include <string>

#include "dialects/slurm/commands/jobs/steps.hpp"
#include "dialects/slurm/commands/listing/report.hpp"

// The fields of sacct, most of which sstat shares.

namespace drover::frontend::slurm {

/// One line of a report, which is about an attempt of a job or about one of its steps.
struct Entry {
  const Row* row = nullptr;
  const StepRow* step = nullptr;
  bool is_earlier = false;  ///< The job was queued again after this attempt.

  [[nodiscard]] std::string_view brief_state() const;
};

std::span<const ReportField<Entry>> entry_fields();

}  // namespace drover::frontend::slurm
