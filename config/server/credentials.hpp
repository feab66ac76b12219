#pragma once

#include <vector>

#include "core/model/common/access.hpp"
#include "core/model/job/job_spec.hpp"
#include "core/model/policy/policy.hpp"

namespace drover {

/// Fills in the group, account and QOS that a job did not choose, and refuses those that the caller
/// may not use. The user and the queue must be set already.
Result<> resolve_credentials(Credentials& who, const Caller& caller, const Policy& policy);

/// Refuses a job that could never run in the reservation that it asks for. `from_operators` holds
/// the reservations that were made by command, and are not in the policy.
Result<> check_reservation(const JobSpec& spec, const Credentials& who, const Policy& policy,
                           const std::vector<Reservation>& from_operators, Time now);

}  // namespace drover
