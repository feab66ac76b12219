#include "runtime/queries/reservation_views.hpp"

#include <algorithm>

#include "actors/job/job.hpp"
#include "core/base/text.hpp"
#include "core/model/node/placement.hpp"
#include "planner/timeline/reservation_windows.hpp"
#include "planner/timeline/resource_profile.hpp"

namespace drover {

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
    constexpr Duration kMonth = std::chrono::days(31);
    std::ranges::copy_if(windows, std::back_inserter(view.windows),
                         [&](const Window& one) { return one.start < now + kMonth; });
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

}  // namespace drover
