#pragma once

#include "core/error.hpp"

namespace drover::cli {

/// Reads and writes the files of its user's jobs on this host, until nobody has asked for a while.
/// A door's porter starts it as that user.
Result<int> serve_files();

}  // namespace drover::cli
