#include "runtime/switchboard.hpp"

#include "core/limits.hpp"

namespace drover {
namespace {

Packed<Response> refusal(Error error) { return pack(Response(std::move(error))); }

}  // namespace

std::optional<Inquiry> Switchboard::accept(const std::string& door, RelayedCall relayed) {
  auto& [connection, user, call] = relayed;
  const Origin origin{door, connection};
  const bool is_await = is_a<Await>(call.request);
  if (const auto same = by_key_.find({user, call.key}); same != by_key_.end()) {
    Pending& pending = pending_.at(same->second);
    if (pending.awaited.empty()) {
      pending.origin = origin;
      pending.tag = call.tag;
      return std::nullopt;
    }
    forget(same->second);  // An Await changes nothing, so it can simply start again.
  }
  const Bytes size{call.request.bytes.size()};
  if (!has_room(user, size)) {
    replies_.push_back(
        {origin, {call.tag, refusal({Fault::busy, "too many requests are under way"})}});
    return std::nullopt;
  }

  const RequestId request{++last_request_};
  pending_.emplace(request, Pending{origin, call.tag, user, call.key, size});
  by_key_.emplace(std::pair(user, call.key), request);
  for (Load* load : {&load_, &load_by_user_[user]}) {
    ++load->requests;
    load->bytes.count += size.count;
  }
  if (const Result<> started = is_await ? start_await(request, call.request) : Result<>{};
      !started) {
    answer({request, refusal(started.error())});
    return std::nullopt;
  }
  return Inquiry{{request, std::move(user), call.key}, std::move(call.request)};
}

bool Switchboard::has_room(const std::string& user, Bytes size) {
  const Load& own = load_by_user_[user];
  return own.requests < caps_.requests_per_user && load_.requests < caps_.requests &&
         own.bytes.count + size.count <= caps_.bytes_per_user.count &&
         load_.bytes.count + size.count <= caps_.bytes.count;
}

Result<> Switchboard::start_await(RequestId request, const Packed<Request>& packed) {
  constexpr size_t kLongestIdBytes = 16;
  const auto too_many = [] {
    return fail(Fault::over_limit, "one wait must name from 1 to {} jobs", limits::kIdsPerQuery);
  };
  // This runs on the gateway's thread, which must not spend long decoding.
  if (packed.bytes.size() > limits::kIdsPerQuery * kLongestIdBytes) {
    return too_many();
  }
  DROVER_TRY(const Request decoded, packed.unpack());
  const std::vector<JobId>& jobs = std::get<Await>(decoded).jobs;
  if (jobs.empty() || jobs.size() > limits::kIdsPerQuery) {
    return too_many();
  }
  Pending& pending = pending_.at(request);
  for (const JobId& job : jobs) {
    pending.awaited.insert(job);
    awaits_by_job_.emplace(job, request);
  }
  awaits_by_client_.emplace(pending.origin, request);
  return {};
}

void Switchboard::answer(Answer answer) {
  if (const auto found = pending_.find(answer.request); found != pending_.end()) {
    replies_.push_back({found->second.origin, {found->second.tag, std::move(answer.response)}});
    forget(answer.request);
  }
}

void Switchboard::on_ended(const JobId& job) {
  // An array's end is also that of its untouched members, which have no event of their own.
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
    if (pending.awaited.empty()) {
      answer({request, pack(Response(Done{}))});
    }
  }
}

void Switchboard::on_left(const Origin& client) {
  for (auto next = awaits_by_client_.lower_bound({client, RequestId{}});
       next != awaits_by_client_.end() && next->first == client;) {
    forget((next++)->second);
  }
}

void Switchboard::forget(RequestId request) {
  const auto entry = pending_.extract(request);
  const Pending& pending = entry.mapped();
  by_key_.erase({pending.user, pending.key});
  for (Load* load : {&load_, &load_by_user_[pending.user]}) {
    --load->requests;
    load->bytes.count -= pending.size.count;
  }
  for (const JobId& job : pending.awaited) {
    awaits_by_job_.erase({job, request});
  }
  awaits_by_client_.erase({pending.origin, request});
}

}  // namespace drover
