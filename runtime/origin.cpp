#include "runtime/origin.hpp"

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

Business business_of(const Packed<Request>& request) {
  if (is_a_change(request)) {
    // One desk makes all changes to the configuration, so that none is lost.
    const bool is_large =
        request.bytes.size() > kibibytes(256).count && !is_a<Configure, Reload>(request);
    return is_large || is_a<TakeSnapshot>(request) ? Business::bulk_change : Business::change;
  }
  if (is_a<ListJobs, ListMembers, ReadEvents, ListDeeds>(request)) {
    return names_few_jobs(request) ? Business::glance : Business::listing;
  }
  return is_a<Explain, ListShares, ListOpenings, ListReservations, ListLine, ListEvents,
              DescribePlan, SumUsage>(request)
             ? Business::forecast
             : Business::lookup;
}

}  // namespace drover
