#pragma once

#include "core/model/status/job_reader.hpp"
#include "core/protocol/messages/messages.hpp"

namespace drover {

/// Builds all that an agent needs to run its part of an attempt, from the job's stored definition,
/// script and environment. The attempt must not have ended.
LaunchOrder make_launch_order(const JobReader& reader, const Launch& launch);

}  // namespace drover
