#pragma once

#include "core/base/error.hpp"

namespace drover::cli {

/// Reads and writes the files of its user's jobs on this host, until nobody has asked for a while.
/// A door's porter starts it as that user.
/// On a Windows node it has the rights of the system instead, and so `serves_only_kept` files.
Result<int> serve_files(bool serves_only_kept = false);

}  // namespace drover::cli
