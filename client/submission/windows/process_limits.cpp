#include "client/submission/process_limits.hpp"

namespace drover::cli {

/// Windows has no such limits.
std::vector<ProcessLimit> current_process_limits() { return {}; }

}  // namespace drover::cli
