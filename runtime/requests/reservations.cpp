#include "runtime/requests/reservations.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "actors/job/job.hpp"
#include "core/base/text.hpp"
#include "core/model/node/placement.hpp"
#include "planner/timeline/reservation_windows.hpp"
#include "planner/timeline/resource_profile.hpp"

namespace drover {
namespace {

/// What a running job means to a reservation.
struct RunningJob {
  Credentials who;
  Duration time_limit{};
  Time end;
  std::vector<NodeShare> shares;
  bool makes_way = false;
};

std::vector<RunningJob> running_jobs_of(const Reader& reader, Time now) {
  std::vector<RunningJob> running;
  reader.for_each_running([&](const JobId& id, const JobStatus& attempt) {
    const JobDefinition job = reader.definition(id.number).value();
    const Duration limit = attempt.allocation.value().time_limit.value_or(kNoTimeLimit);
    running.push_back({job.spec.credentials(job.owner), limit,
                       end_of(now - attempt.run_time(now).value(), limit),
                       attempt.allocation->shares, attempt.allocation->makes_way});
  });
  return running;
}

ReservationView view_of(const Reservation& reservation, const std::vector<NodeRecord>& nodes,
                        const std::vector<RunningJob>& running, Time now) {
  ReservationView view{reservation};
  for (const NodeRecord& node : nodes) {
    if (covers(reservation, node)) {
      view.nodes.push_back(node.name);
    }
  }
  if (const std::vector<Window> windows = windows_of(reservation, now); !windows.empty()) {
    view.window = windows.front();
    const auto is_there = [&](const NodeShare& share) {
      return std::ranges::binary_search(view.nodes, share.node);
    };
    view.jobs_in_the_way =
        static_cast<uint32_t>(std::ranges::count_if(running, [&](const RunningJob& job) {
          return job.end > windows.front().start && !job.makes_way &&
                 !admits(reservation, job.who, job.time_limit) &&
                 std::ranges::any_of(job.shares, is_there);
        }));
  }
  return view;
}

/// Counts the waiting jobs that could run on the reservation's nodes, were it not for it.
void count_waiting_jobs(ReservationView& view, const std::vector<NodeRecord>& nodes,
                        const Reader& reader, Time now) {
  const Reservation& reservation = view.reservation;
  std::vector<NodeRecord> reserved;
  std::ranges::copy_if(nodes, std::back_inserter(reserved),
                       [&](const NodeRecord& node) { return covers(reservation, node); });
  std::map<Footprint, bool> suits;
  reader.for_each_live_job([&](const JobDefinition& job, const JobStatus& status) {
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
  });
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

/// Those that are up and that no other reservation wants then, the soonest free first.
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

Reservations list_reservations(const Reader& reader, const Policy& policy, Time now) {
  std::vector<Reservation> all = reader.bookings();
  const size_t booked = all.size();
  all.insert(all.end(), policy.reservations.begin(), policy.reservations.end());
  const std::vector<NodeRecord> nodes = reader.nodes();
  const std::vector<RunningJob> running =
      all.empty() ? std::vector<RunningJob>{} : running_jobs_of(reader, now);
  Reservations list;
  for (size_t i = 0; i < all.size(); ++i) {
    if (ReservationView view = view_of(all[i], nodes, running, now); view.window) {
      view.is_configured = i >= booked;
      list.reservations.push_back(std::move(view));
    }
  }
  std::ranges::sort(list.reservations, {}, [](const ReservationView& one) {
    return std::tie(one.window.value().start, one.reservation.name);
  });
  return list;
}

Result<ReservationCommand> prepare_booking(Caller caller, Reserve request, const Reader& reader,
                                           const Policy& policy, Time now) {
  Reservation& reservation = request.reservation;
  DROVER_CHECK(check_authority(caller, Authority::site_operator, "make or remove a reservation"));
  const bool removes_a_booking =
      request.removes &&
      std::ranges::count(reader.bookings(), reservation.name, &Reservation::name) > 0;
  if (!removes_a_booking &&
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
