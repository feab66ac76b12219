#pragma once

#include "core/model/policy/policy.hpp"
#include "core/protocol/messages/messages.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Checks everything about a reservation that the planner does not, and chooses its nodes if only
/// their number is given.
Result<ReservationCommand> prepare_reservation(Caller caller, Reserve request, const Reader& reader,
                                               const Policy& policy, Time now);

}  // namespace drover
