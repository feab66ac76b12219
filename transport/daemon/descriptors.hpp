#pragma once

#include <cstddef>

namespace drover {

/// How many descriptors this daemon's connections may take, under its present limit.
size_t descriptors_for_connections();

}  // namespace drover
