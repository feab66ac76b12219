#pragma once

#include <string>

#include "dialects/common/commands/program.hpp"

// What LSF's commands share.
namespace drover::frontend::lsf {

extern const Program kBsub, kBjobs, kBkill;

/// The exit code of LSF's commands after any failure.
inline constexpr int kFailure = 255;

/// Prints an error after the program's name, and returns `kFailure`.
int report_error(const Error& error);
/// Prints one of LSF's own messages, which have no program name before them, and returns
/// `kFailure`.
int print_failure(const std::string& line);

}  // namespace drover::frontend::lsf
