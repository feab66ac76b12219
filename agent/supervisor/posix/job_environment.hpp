#pragma once

#include <string>
#include <vector>

#include "agent/slot/posix/slot.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover {

/// Added to the node file's name, for the same list in Open MPI's form.
inline constexpr std::string_view kOpenMpiSuffix = ".openmpi";

/// The job's own variables, with Drover's on top: its ids, its scratch folder, its GPUs, and what
/// makes Open MPI, MPICH and Intel MPI use its nodes.
std::vector<std::string> job_environment(const Environment& wanted, const Assignment& assignment,
                                         const Placeholders& values);

/// For the site's scripts and Drover's helpers. Nothing in it is a variable of the user's.
std::vector<std::string> plain_environment(const Assignment& assignment,
                                           const Placeholders& values);

}  // namespace drover
