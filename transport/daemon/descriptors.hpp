#pragma once

#include <cstddef>

namespace drover {

/// How many descriptors a daemon's connections may take. The rest of its limit is for its files.
size_t descriptors_for_connections();

}  // namespace drover
