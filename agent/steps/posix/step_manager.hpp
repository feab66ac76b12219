#pragma once

#include "agent/steps/posix/supervisor_link.hpp"

namespace drover::steps {

/// Runs the job's StepCoordinator on its first node, until the job has no more use for it.
void coordinate_steps(SupervisorLink& supervisor);

/// On any other node, starts the runners that the coordinator asks for, and passes clients on to
/// it.
Result<> serve_coordinator(SupervisorLink& supervisor);

}  // namespace drover::steps
