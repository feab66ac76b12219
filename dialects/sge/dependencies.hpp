#pragma once

#include "client/submission/dialect.hpp"
#include "dialects/common/options.hpp"

namespace drover::frontend::sge {

/// Makes the job wait for those that -hold_jid or -hold_jid_ad lists, by id, name or pattern. As
/// under Grid Engine, there is no wait for a job that is not known. The job's array must be set.
Result<> add_dependencies(const Option& option, const Submitter& submitter, JobSpec& spec);

}  // namespace drover::frontend::sge
