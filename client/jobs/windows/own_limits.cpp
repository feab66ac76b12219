#include "client/jobs/own_limits.hpp"

namespace drover::cli {

/// Windows has no such limits.
std::vector<ProcessLimit> own_limits() { return {}; }

}  // namespace drover::cli
