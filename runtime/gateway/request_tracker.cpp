#include "runtime/gateway/request_tracker.hpp"

#include "core/base/limits.hpp"

namespace drover {
namespace {

/// How much of one user's work a lane may have at a time. Changes are cheap and share a sync, so
/// many go together. One query may produce a whole page, so few do.
constexpr size_t kChangesInService = 256;
constexpr size_t kQueriesInService = 2;
constexpr Bytes kBytesInService = mebibytes(1);

bool is_change(RequestLane lane) {
  return lane == RequestLane::change || lane == RequestLane::bulk_change;
}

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
  constexpr Bytes kLargeChange = kibibytes(256);
  const RequestRules rules = rules_of(request).value();
  if (rules.effect == RequestEffect::changes && request.bytes.size() > kLargeChange.count) {
    return RequestLane::bulk_change;
  }
  return names_few_jobs(request) ? RequestLane::job_lookup : rules.lane;
}

void RequestTracker::accept(const ReturnAddress& from, Caller caller, Packed<Request> request) {
  if (const auto same = by_key_.find({caller.user, caller.key}); same != by_key_.end()) {
    Pending& pending = pending_.at(same->second);
    by_client_.erase({pending.to.client, same->second});
    by_client_.emplace(from.client, same->second);
    pending.to = from;
    return;
  }
  // Each id in such a request becomes a message, which is far larger.
  constexpr uint64_t kGrowthOfIds = 32;
  const Bytes size{request.bytes.size() * (is_a<ControlJobs>(request) ? kGrowthOfIds : 1)};
  if (!has_room(caller.user, size)) {
    replies_.push_back(reply(from, Error{Fault::busy, "too many requests are under way"}));
    return;
  }
  const RequestId id = caller.request = RequestId{++last_request_};
  const LaneName lane{caller.user, lane_of(request)};
  by_key_.emplace(std::pair(caller.user, caller.key), id);
  by_client_.emplace(from.client, id);
  for (Load* load : {&load_, &load_by_user_[caller.user]}) {
    ++load->requests;
    load->bytes.count += size.count;
  }
  Pending& pending = pending_[id] = {from, std::move(caller), size, lane.second};
  if (const Result<> started = is_a<Await>(request) ? start_await(pending, request) : Result<>{};
      !started) {
    answer({id, pack(Response(started.error()))});
    return;
  }
  pending.unserved = std::move(request);
  lanes_[lane].waiting.insert(id);
  serve(lane);
}

bool RequestTracker::has_room(const std::string& user, Bytes size) {
  const Load& own = load_by_user_[user];
  return own.requests < caps_.requests_per_user && load_.requests < caps_.requests &&
         own.bytes.count + size.count <= caps_.bytes_per_user.count &&
         load_.bytes.count + size.count <= caps_.bytes.count;
}

Result<> RequestTracker::start_await(Pending& pending, const Packed<Request>& packed) {
  constexpr size_t kLongestIdBytes = 16;
  const auto too_many = [] {
    return fail(Fault::over_limit, "one wait must name from 1 to {} jobs", limits::kIdsPerQuery);
  };
  // This runs on the gateway's thread, which must not spend long decoding.
  if (packed.bytes.size() > limits::kIdsPerQuery * kLongestIdBytes) {
    return too_many();
  }
  DROVER_TRY(const Request decoded, packed.unpack());
  const auto& [jobs, cancels_if_abandoned, is_for_any] = std::get<Await>(decoded);
  if (jobs.empty() || jobs.size() > limits::kIdsPerQuery) {
    return too_many();
  }
  if (cancels_if_abandoned && (jobs.size() > 1 || pending.caller.user.empty())) {
    return fail(Fault::invalid, "only a wait for one job, by its owner, can cancel it");
  }
  pending.cancels_if_abandoned = cancels_if_abandoned;
  pending.is_for_any = is_for_any;
  for (const JobId& job : jobs) {
    pending.awaited.insert(job);
    awaits_by_job_.emplace(job, pending.caller.request);
  }
  return {};
}

void RequestTracker::serve(const LaneName& name) {
  auto& [load, waiting] = lanes_.at(name);
  const size_t most = is_change(name.second) ? kChangesInService : kQueriesInService;
  while (!waiting.empty() && load.requests < most && load.bytes < kBytesInService) {
    const RequestId request = waiting.extract(waiting.begin()).value();
    Pending& pending = pending_.at(request);
    ++load.requests;
    load.bytes.count += pending.size.count;
    in_service_[request] = {name, pending.size};
    requests_.push_back({pending.caller, std::exchange(pending.unserved, std::nullopt).value()});
  }
}

void RequestTracker::on_served(RequestId request) {
  if (const auto served = in_service_.extract(request)) {
    const auto& [lane, size] = served.mapped();
    Load& load = lanes_.at(lane).in_service;
    --load.requests;
    load.bytes.count -= size.count;
    serve(lane);
  }
}

void RequestTracker::answer(Answer answer) {
  if (const auto found = pending_.find(answer.request); found != pending_.end()) {
    replies_.push_back({found->second.to, std::move(answer.response)});
    forget(answer.request);
  }
  on_served(answer.request);
}

void RequestTracker::on_ended(const JobsEnded& ended) {
  for (const JobId& job : ended.jobs) {
    on_ended(job);
  }
  if (ended.found_for) {
    on_served(*ended.found_for);
  }
}

void RequestTracker::on_ended(const JobId& job) {
  // The end of an array is also the end of the members that never got a record, and so have no
  // event of their own.
  const auto is_covered = [&](const JobId& awaited) {
    return job.index ? awaited == job : awaited.number == job.number;
  };
  while (true) {
    const auto next = awaits_by_job_.lower_bound({job, RequestId{}});
    if (next == awaits_by_job_.end() || !is_covered(next->first)) {
      return;
    }
    const auto [awaited, request] = awaits_by_job_.extract(next).value();
    Pending& pending = pending_.at(request);
    pending.awaited.erase(awaited);
    if (pending.awaited.empty() || pending.is_for_any) {
      replies_.push_back(reply(pending.to, Done{}));
      forget(request);
    }
  }
}

void RequestTracker::on_client_left(const ClientId& client) {
  std::vector<std::pair<Caller, JobId>> abandoned;
  for (auto next = by_client_.lower_bound({client, RequestId{}});
       next != by_client_.end() && next->first == client;) {
    const RequestId request = (next++)->second;
    if (const Pending& pending = pending_.at(request); pending.cancels_if_abandoned) {
      abandoned.emplace_back(pending.caller, *pending.awaited.begin());
    }
    drop(request);
  }
  for (auto& [caller, job] : abandoned) {
    accept({}, std::move(caller), pack(Request(Control{Action::cancel, job})));
  }
}

void RequestTracker::on_door_left(const std::string& door) {
  for (auto next = by_client_.lower_bound({{door, ConnectionId{}}, RequestId{}});
       next != by_client_.end() && next->first.first == door;) {
    drop((next++)->second);
  }
}

void RequestTracker::drop(RequestId request) {
  // A change that is already being served is kept, so that a repeat of it is recognised.
  if (const Pending& pending = pending_.at(request); !is_change(pending.lane) || pending.unserved) {
    forget(request);
  }
}

void RequestTracker::forget(RequestId request) {
  const auto entry = pending_.extract(request);
  const Pending& pending = entry.mapped();
  const std::string& user = pending.caller.user;
  by_key_.erase({user, pending.caller.key});
  by_client_.erase({pending.to.client, request});
  lanes_[{user, pending.lane}].waiting.erase(request);
  for (Load* load : {&load_, &load_by_user_[user]}) {
    --load->requests;
    load->bytes.count -= pending.size.count;
  }
  for (const JobId& job : pending.awaited) {
    awaits_by_job_.erase({job, request});
  }
}

}  // namespace drover
