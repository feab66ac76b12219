#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/units.hpp"
#include "os/files.hpp"

namespace drover::cli {

// Run by a supervisor, as a job's owner, before and after the job. Both return an exit code.

struct Staging {
  std::string submit_host;
  Duration patience{};
  std::vector<std::string> paths;  ///< On this node, in the order of the job's transfers.
};

Result<int> stage_in(const Staging& staging);

/// Delivers the spooled output too. What cannot be delivered goes into the attempt's kept folder,
/// and the cause to standard error.
Result<int> stage_out(const Staging& staging);

/// Copies a scratch folder into the attempt's kept folder.
Result<int> rescue(const os::Path& scratch);

/// Reads "HOST PATIENCE PATH...".
Result<Staging> parse_staging(std::span<const std::string> words);

}  // namespace drover::cli
