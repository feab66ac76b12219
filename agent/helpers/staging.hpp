#pragma once

#include <span>
#include <string>
#include <string_view>

#include "client/streams/file_channel.hpp"
#include "core/base/error.hpp"
#include "core/base/units.hpp"
#include "os/files.hpp"

namespace drover::frontend {

// A supervisor has the courier run these, as the job's owner, before and after the job. Those that
// return a number return the courier's exit code.

bool is_staging_verb(std::string_view verb);

/// `words` are "VERB HOST PATIENCE PATH...". Staging out also delivers the spooled output. Whatever
/// cannot be delivered goes into the attempt's kept folder, and the cause is written to standard
/// error.
/// Once `should_stop` says so, no more files are staged out, but the output is still delivered.
Result<int> stage(std::span<const std::string> words, const StopCheck& should_stop = {});

/// Copies a scratch folder into the attempt's kept folder.
Result<int> rescue(const os::Path& scratch);

}  // namespace drover::frontend
