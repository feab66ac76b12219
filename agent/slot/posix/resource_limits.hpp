#pragma once

#include <vector>

#include "core/base/error.hpp"
#include "core/model/job/job_spec.hpp"

// The limits that `ulimit` shows.
namespace drover {

/// Raises the agent's own hard limits to the host's, so that jobs only ever have to lower theirs.
Result<> raise_hard_limits(const std::vector<ProcessLimit>& of_host);

/// Sets the soft limits that a job carries, as far as the hard ones allow. Then it sets the host's,
/// both soft and hard. It is safe between fork and exec, and sets errno if it fails.
bool apply_process_limits(const std::vector<ProcessLimit>& carried,
                          const std::vector<ProcessLimit>& of_host);

}  // namespace drover
