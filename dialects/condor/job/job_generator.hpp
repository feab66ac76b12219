#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "dialects/condor/job/job_translation.hpp"
#include "dialects/condor/language/queue_statement.hpp"

namespace drover::frontend::condor {

/// Where a file's jobs stand in their submission, which decides what $(Cluster) can be.
enum class Position : uint8_t { first, later, in_dag };

/// Calls `add` with each job or array of the statements.
Result<> generate_jobs(const std::vector<QueueStatement>& statements, Macros predefined,
                       Position position, JobTranslator& translator,
                       const std::function<Result<>(Draft)>& add);

}  // namespace drover::frontend::condor
