#include "runtime/gateway/return_address.hpp"

namespace drover {
namespace {

bool names_few_jobs(const Packed<Request>& request) {
  constexpr Bytes kShort{256};
  if (!is_a<ListJobs>(request) || request.bytes.size() > kShort.count) {
    return false;
  }
  const Result<Request> query = request.unpack();
  return query && !std::get<ListJobs>(*query).ids.empty();
}

}  // namespace

RequestLane lane_of(const Packed<Request>& request) {
  if (is_a_change(request)) {
    // One desk makes all changes to the configuration, so that none is lost.
    const bool is_large =
        request.bytes.size() > kibibytes(256).count && !is_a<Configure, Reload>(request);
    return is_large || is_a<TakeSnapshot>(request) ? RequestLane::bulk_change : RequestLane::change;
  }
  if (is_a<ListJobs, ListMembers, ReadEvents, ReadAuditLog>(request)) {
    return names_few_jobs(request) ? RequestLane::job_lookup : RequestLane::listing;
  }
  return is_a<Explain, ListShares, ListBackfillWindows, ListReservations, ListRanking, ListEvents,
              DescribePlan, SumUsage>(request)
             ? RequestLane::forecast
             : RequestLane::lookup;
}

}  // namespace drover
