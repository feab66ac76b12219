#pragma once

#include <cstdint>
#include <optional>

#include "core/model/job/output_plan.hpp"
#include "os/files.hpp"

// Opens a job's output file as an OutputPlan says. Call it with the rights of the job's owner.
namespace drover::os {

struct OpenOutput {
  Fd file;  ///< It is open for appending. If it is not open, errno says why.
  Path path;
  uint64_t begin = 0;  ///< Where the job's own part starts.
  /// For as long as this is open, its lock tells later submissions that the file is being written.
  Fd share;
};

/// It makes any missing folders. `umask` is applied on top of the process's own, and `flags` are
/// added to those with which the file is opened.
OpenOutput open_output(const Path& path, const OutputPlan& plan, mode_t umask = 0, int flags = 0);

/// Whether the writers of a file in this folder keep a list of themselves beside it.
bool needs_list(const Path& folder, const OutputPlan& plan);

/// Does what open_output() does for a file that is new and needs no list, without allocating. It
/// fails if the file exists, or if its folder does not.
Fd create_output(const Path& path);

/// For an attempt that spools its lines for a shared file. It leaves the file as it is, and tells
/// later jobs that the plan's submission is under way, for as long as the result stays open.
Fd announce_writer(const Path& path, const OutputPlan& plan);

bool was_changed_after(const Path& path, Time time);

/// Sets errno if it fails.
bool make_folders_above(const Path& path, mode_t umask);

/// Covers the bytes from `begin` to the present end of a file, which must be open for reading.
std::optional<Fingerprint> fingerprint(const Fd& file, uint64_t begin);

}  // namespace drover::os
