#pragma once

#include "dialects/common/commands/program.hpp"

namespace drover::frontend::slurm {

extern const Program kSbatch, kSqueue, kScancel, kSacct, kSinfo, kSrun, kSalloc, kScontrol, kSeff,
    kSstat, kSacctmgr, kSshare, kJobShell;

/// Prints the error and returns the exit code. Where Slurm has a phrase for the error that programs
/// look for, that comes first.
int report_error(const Error& error);

}  // namespace drover::frontend::slurm
