#pragma once

#include "dialects/common/programs.hpp"

namespace drover::cli::slurm {

extern const Program kSbatch, kSqueue, kScancel, kSacct, kSinfo, kSrun, kScontrol;

/// Reports the error, after Slurm's own phrase where it has one that programs look for.
int complain(const Error& error);

}  // namespace drover::cli::slurm
