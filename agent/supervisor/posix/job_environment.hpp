#pragma once

#include <string>
#include <vector>

#include "agent/slot/posix/slot.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover {

/// This is added to the node file's name, for a file that has the same list in Open MPI's form.
inline constexpr std::string_view kOpenMpiSuffix = ".openmpi";

/// The job's own variables, overridden by Drover's. Those give its ids, its scratch folder and its
/// GPUs, and make Open MPI, MPICH and Intel MPI use its nodes.
std::vector<std::string> job_environment(const Environment& wanted, const Assignment& assignment,
                                         const Placeholders& values,
                                         const std::string& step_socket);

/// The environment for the site's scripts and Drover's helpers. It has none of the user's
/// variables.
std::vector<std::string> plain_environment(const Assignment& assignment, const Placeholders& values,
                                           bool is_in_job = false);

}  // namespace drover
