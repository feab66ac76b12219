#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/units.hpp"
#include "os/files.hpp"

namespace drover::cli {

// Run by a supervisor, as a job's owner, before and after the job. Each returns an exit code.

bool is_staging_verb(std::string_view verb);

/// Takes "VERB HOST PATIENCE PATH...". Staging out delivers the spooled output too. What cannot be
/// delivered goes into the attempt's kept folder, and the cause to standard error.
Result<int> stage(std::span<const std::string> words);

/// Copies a scratch folder into the attempt's kept folder.
Result<int> rescue(const os::Path& scratch);

}  // namespace drover::cli
