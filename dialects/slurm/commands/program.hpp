#pragma once

#include "dialects/common/commands/program.hpp"

namespace drover::cli::slurm {

extern const Program kSbatch, kSqueue, kScancel, kSacct, kSinfo, kSrun, kScontrol;

/// Reports the error, after Slurm's own phrase where it has one that programs look for.
int report_error(const Error& error);

}  // namespace drover::cli::slurm
