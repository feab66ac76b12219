#pragma once

#include <vector>

#include "core/base/error.hpp"
#include "core/model/job/job_spec.hpp"

// Sets the limits that `ulimit` shows.
namespace drover {

/// Raises the agent's own hard limits to those in host.toml, so that jobs only have to lower
/// theirs.
Result<> raise_hard_limits(const std::vector<ProcessLimit>& of_host);

/// Sets the soft limits that the job brings from its submission, as far as the hard limits allow.
/// Then it sets those in host.toml, both soft and hard. It is safe to call between fork and exec,
/// and sets errno if it fails.
bool apply_process_limits(const std::vector<ProcessLimit>& carried,
                          const std::vector<ProcessLimit>& of_host);

}  // namespace drover
