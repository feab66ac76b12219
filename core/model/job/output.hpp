#pragma once

#include <cstdint>
#include <optional>

#include "core/base/fields.hpp"

// How a job's output files are opened, and what is known of them afterwards.
namespace drover {

/// What a submission knows of the file of one stream.
struct StreamRules {
  bool is_shared = false;  ///< Other jobs or members of the submission write to it too.
  /// The submit host cannot take delivery of it, so it must be under one of the shared paths.
  bool needs_shared_path = false;
  std::optional<bool> appends;  ///< In place of Command::appends.
  DROVER_FIELDS(is_shared, needs_shared_path, appends)
};

struct OutputRules {
  StreamRules output;
  StreamRules error;
  /// The same for all jobs of a submission that share files, and higher for a later one. Job
  /// numbers would not do, because they begin again in each cluster.
  std::optional<uint64_t> submission;
  /// The job has retries, so an attempt's output joins a shared file only when the attempt is over.
  bool spools_shared = false;
  DROVER_FIELDS(output, error, submission, spools_shared)
};

/// Tells whether a file still holds what a job left in it.
struct Fingerprint {
  uint64_t begin = 0;  ///< Of the job's own part, in a file that it added to.
  uint64_t end = 0;
  uint64_t digest = 0;  ///< Of the bytes at both ends of that part.
  DROVER_FIELDS(begin, end, digest)
  bool operator==(const Fingerprint&) const = default;
};

struct WrittenOutput {
  std::optional<Fingerprint> output;
  std::optional<Fingerprint> error;
  DROVER_FIELDS(output, error)
};

}  // namespace drover
