#pragma once

#include <vector>

#include "core/model/common/access.hpp"
#include "core/model/job/job_spec.hpp"
#include "core/model/policy/policy.hpp"

namespace drover {

/// Fills in the group, account and QOS that were not chosen, and refuses those that the caller may
/// not use. The user and the queue must be set.
Result<> resolve_credentials(Credentials& who, const Caller& caller, const Policy& policy);

/// Refuses a job that its reservation would never let in. `from_operators` are operators'
/// reservations.
Result<> check_reservation(const JobSpec& spec, const Credentials& who, const Policy& policy,
                           const std::vector<Reservation>& from_operators, Time now);

}  // namespace drover
