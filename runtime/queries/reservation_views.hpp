#pragma once

#include <vector>

#include "core/model/policy/policy.hpp"
#include "core/model/policy/policy_views.hpp"
#include "storage/reader.hpp"

namespace drover {

/// What a reservation needs to know about a running job.
struct RunningJob {
  Credentials who;
  Duration time_limit{};
  Time end;
  std::vector<NodeShare> shares;
  bool makes_way = false;
};

std::vector<RunningJob> running_jobs_of(const Reader& reader, Time now);

/// The reservation with its nodes, its next window, and the running jobs that reach into that.
ReservationView view_of(const Reservation& reservation, const std::vector<NodeRecord>& nodes,
                        const std::vector<RunningJob>& running, Time now);

/// The reservations that have not ended, the soonest first.
Reservations list_reservations(const Reader& reader, const Policy& policy, Time now);

}  // namespace drover
