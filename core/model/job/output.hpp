#pragma once

#include <cstdint>
#include <optional>

#include "core/base/fields.hpp"

// How a job's output files are opened, and what is known of them afterwards.
namespace drover {

/// What was found out at submission about the file of one output stream.
struct StreamRules {
  bool is_shared = false;  ///< Other jobs or members of the submission write to it too.
  /// The submit host cannot take delivery of the file, so it must be under one of the
  /// `shared_paths`.
  bool needs_shared_path = false;
  std::optional<bool> appends;  ///< If it is set, it overrides Command::appends.
  bool differs_by_row = false;  ///< Its path has a column, which gives each member its own file.
  DROVER_FIELDS(is_shared, needs_shared_path, appends, differs_by_row)
};

struct OutputRules {
  StreamRules output;
  StreamRules error;
  /// An id that is the same for all jobs of a submission that share files, and is higher for a
  /// later submission. Job numbers would not do, because they start again in each cluster.
  std::optional<uint64_t> submission;
  /// An attempt's output is spooled, and joins a shared file only when the attempt is over. This is
  /// for jobs that expect to run again, and for file systems that lose concurrent appends.
  bool spools_shared = false;
  /// Output is spooled, and is delivered only if the attempt does not succeed.
  bool keeps_only_failed = false;
  DROVER_FIELDS(output, error, submission, spools_shared, keeps_only_failed)
};

/// A summary of what a job left in a file, which tells later whether the file still holds it.
struct Fingerprint {
  uint64_t begin = 0;  ///< Where the job's own part starts, if it appended to the file.
  uint64_t end = 0;
  uint64_t digest = 0;  ///< A hash of the bytes at both ends of that part.
  DROVER_FIELDS(begin, end, digest)
  bool operator==(const Fingerprint&) const = default;
};

struct WrittenOutput {
  std::optional<Fingerprint> output;
  std::optional<Fingerprint> error;
  DROVER_FIELDS(output, error)
};

}  // namespace drover
