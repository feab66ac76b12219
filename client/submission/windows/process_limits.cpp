#include "client/submission/process_limits.hpp"

namespace drover::frontend {

/// Windows has no such limits.
std::vector<ProcessLimit> current_process_limits() { return {}; }

}  // namespace drover::frontend
