#pragma once

#include "core/base/error.hpp"

namespace drover::frontend {

/// Reads and writes the files of its user's jobs on this host, and returns when no request has come
/// for a while. The host's door starts it as that user.
///
/// On a Windows node it runs with the rights of the system instead. There `serves_only_kept` limits
/// it to the files under `kept/`.
Result<int> serve_files(bool serves_only_kept = false);

}  // namespace drover::frontend
