#include "runtime/requests/reservations.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "actors/job/job.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/node/placement.hpp"
#include "planner/timeline/reservation_windows.hpp"
#include "planner/timeline/resource_profile.hpp"
#include "runtime/queries/reservation_views.hpp"

namespace drover {
namespace {

/// Counts the waiting jobs that could run on these nodes if they were not reserved.
void count_waiting_jobs(ReservationView& view, const std::vector<NodeRecord>& nodes,
                        const Reader& reader, Time now) {
  const Reservation& reservation = view.reservation;
  std::vector<NodeRecord> reserved;
  std::ranges::copy_if(nodes, std::back_inserter(reserved),
                       [&](const NodeRecord& node) { return covers(reservation, node); });
  std::map<Footprint, bool> suits;
  int64_t seen = 0;
  const auto count = [&](const JobDefinition& job, const JobStatus& status) {
    seen += status.state_counts().live();
    const Demand demand = demand_of(job, status);
    const Needs& needs = demand.needs;
    if (end_of(now, needs.time_limit) <= reservation.start ||
        admits(reservation, demand.who, needs.time_limit)) {
      return;
    }
    const auto [known, is_new] = suits.try_emplace(needs.footprint);
    known->second =
        known->second ||
        (is_new && std::ranges::any_of(reserved, [&](const NodeRecord& node) {
           return std::ranges::any_of(needs.footprint.parts, [&](const Part& part) {
             return pieces_in(node.capacity, node, part, needs.footprint.is_exclusive) > 0;
           });
         }));
    const StateCounts state_counts = status.state_counts();
    const bool makes_way = needs.time_limit == kNoTimeLimit && needs.is_rerunnable &&
                           now + kReservationLead <= reservation.start;
    (makes_way ? view.jobs_making_way : view.jobs_blocked) +=
        known->second ? static_cast<uint64_t>(state_counts.live() - state_counts.on_nodes()) : 0;
  };
  int64_t live = 0;
  for (const auto& [queue, jobs] : reader.queue_counts()) {
    live += jobs.live();
  }
  if (std::cmp_less_equal(live, limits::kJobsReadInFull)) {
    reader.for_each_live_job(count);
    return;
  }
  reader.for_each_live_job(reader.spread_of_live_jobs(limits::kJobsReadInFull / 10), count);
  view.is_estimate = seen != live;
  for (uint64_t* jobs : {&view.jobs_blocked, &view.jobs_making_way}) {
    *jobs =
        static_cast<uint64_t>(std::llround(static_cast<double>(*jobs) * static_cast<double>(live) /
                                           static_cast<double>(std::max<int64_t>(seen, 1))));
  }
}

Result<> check_names(const Reservation& reservation, const std::vector<NodeRecord>& nodes,
                     const Policy& policy) {
  if (const auto complaints = unknown_nodes({reservation}, nodes); !complaints.empty()) {
    return fail(Fault::invalid, "{}; 'drover nodes' lists them", complaints.front());
  }
  for (const auto& [kind, names] :
       {std::pair(Credential::queue, &reservation.queues), {Credential::qos, &reservation.qos}}) {
    for (const std::string& name : *names) {
      if (policy.section(kind, name) == nullptr) {
        return fail(Fault::invalid, "there is no {} {} in drover.toml", to_string(kind),
                    quote(name));
      }
    }
  }
  return {};
}

/// Chooses the requested number of nodes among those that are up and not reserved at that time,
/// preferring those that are free soonest.
Result<std::vector<std::string>> choose_nodes(const Reserve& request, const Reader& reader,
                                              const Policy& policy,
                                              const std::vector<RunningJob>& running, Time now) {
  const Reservation& wanted = request.reservation;
  std::set<std::string> taken;
  for (const ReservationView& other : list_reservations(reader, policy, now).reservations) {
    if (const auto windows = windows_of(other.reservation, wanted.start);
        !windows.empty() && windows.front().start < wanted.end) {
      taken.insert(other.nodes.begin(), other.nodes.end());
    }
  }
  std::map<std::string, Time> busy_until;
  for (const RunningJob& job : running) {
    for (const NodeShare& share : job.shares) {
      busy_until[share.node] = std::max(busy_until[share.node], job.end);
    }
  }
  std::vector<std::string> names;
  for (const NodeRecord& node : reader.nodes()) {
    if (node.state == NodeState::up && covers(wanted, node) && !taken.contains(node.name)) {
      names.push_back(node.name);
    }
  }
  if (request.count == 0 || names.size() < request.count) {
    return fail(
        Fault::over_limit,
        "only {} of those nodes can be had then, being up and not reserved; ask for 1 to that many",
        names.size());
  }
  std::ranges::sort(names, {}, [&](const std::string& name) {
    return std::pair(std::max(busy_until[name], wanted.start), name);
  });
  names.resize(request.count.value());
  return names;
}

}  // namespace

Result<ReservationCommand> prepare_reservation(Caller caller, Reserve request, const Reader& reader,
                                               const Policy& policy, Time now) {
  Reservation& reservation = request.reservation;
  DROVER_CHECK(check_authority(caller, Authority::site_operator, "make or remove a reservation"));
  const bool removes_operators_own =
      request.removes &&
      std::ranges::count(reader.bookings(), reservation.name, &Reservation::name) > 0;
  if (!removes_operators_own &&
      std::ranges::count(policy.reservations, reservation.name, &Reservation::name) > 0) {
    return fail(Fault::conflict,
                "reservation {} is in drover.toml; change it there, and run 'drover reload'",
                reservation.name);
  }
  if (request.removes) {
    return ReservationCommand{std::move(caller), request, {reservation}};
  }
  if (reservation.end <= now || reservation.recurrence) {
    return fail(Fault::invalid, "{}",
                reservation.recurrence ? "a standing reservation belongs in drover.toml"
                                       : "the reservation would be over already; give a later end");
  }
  reservation.start = std::max(reservation.start, now);
  const std::vector<NodeRecord> nodes = reader.nodes();
  const std::vector<RunningJob> running = running_jobs_of(reader, now);
  DROVER_CHECK(validate(reservation));
  DROVER_CHECK(check_names(reservation, nodes, policy));
  if (request.count) {
    DROVER_TRY(reservation.nodes, choose_nodes(request, reader, policy, running, now));
  }
  ReservationView view = view_of(reservation, nodes, running, now);
  count_waiting_jobs(view, nodes, reader, now);
  return ReservationCommand{std::move(caller), request, std::move(view)};
}

}  // namespace drover
