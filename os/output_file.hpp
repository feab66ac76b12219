#pragma once

#include <cstdint>
#include <optional>

#include "core/model/job/output_plan.hpp"
#include "os/files.hpp"

// Carries out an OutputPlan, with the rights of the job's owner.
namespace drover::os {

struct OpenOutput {
  Fd file;  ///< For appending. If there is none, errno says why.
  Path path;
  uint64_t begin = 0;  ///< Where the job's own part starts.
  /// Tells later submissions, for as long as it is open, that a shared file is being written.
  Fd share;
};

/// Makes missing folders. `umask` is applied on top of the process's own, and `flags` are added to
/// those for opening the file.
OpenOutput open_output(const Path& path, const OutputPlan& plan, mode_t umask = 0, int flags = 0);

bool was_changed_after(const Path& path, Time time);

/// Sets errno if it fails.
bool make_folders_above(const Path& path, mode_t umask);

/// From `begin` to the present end of a file that is open for reading.
std::optional<Fingerprint> fingerprint(const Fd& file, uint64_t begin);

}  // namespace drover::os
