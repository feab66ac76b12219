#pragma once

#include "core/base/error.hpp"
#include "core/base/ids.hpp"

namespace drover::steps {

/// The process behind a JobAccess. It passes each connection to its socket on to the job's
/// coordinator. If it `holds` the job, it waits for the job to start, and the job ends with it.
int forward_to_job(const JobId& job, bool holds);

/// The program of a job that exists only for its steps. It exits with the code that its holder
/// sends.
Result<int> wait_for_release();

}  // namespace drover::steps
