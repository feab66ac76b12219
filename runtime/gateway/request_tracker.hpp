#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/protocol/messages/messages.hpp"
#include "runtime/gateway/return_address.hpp"

namespace drover {

/// The lane that serves a request of a known kind. It is that of the request's row, except that a
/// large change goes to `bulk_change` and a listing of a few named jobs goes to `job_lookup`.
RequestLane lane_of(const Packed<Request>& request);

/// Owns the requests that are under way in the server: how many there may be, whose turn it is, who
/// gets each answer, and which jobs each Await still waits for. It does no I/O.
///
/// Only a few of one user's requests are in service in a lane at a time. A flood from one user
/// therefore waits here, and not in front of other users' requests.
class RequestTracker {
 public:
  struct Caps {
    size_t requests_per_user = 8192;
    size_t requests = 65'536;
    Bytes bytes_per_user = mebibytes(512);
    Bytes bytes = mebibytes(1024);
  };

  explicit RequestTracker(Caps caps) : caps_(caps) {}

  /// Takes a request. If it repeats one that is under way, it is served only once, and the answer
  /// goes to the newer address.
  void accept(const ReturnAddress& from, Caller caller, Packed<Request> request);
  void answer(Answer answer);
  void on_ended(const JobsEnded& ended);
  void on_client_left(const ClientId& client);
  /// The door's clients may come back when it does, so none of their jobs is cancelled.
  void on_door_left(const std::string& door);

  // What the calls above have produced.
  std::vector<ClientRequest> take_requests() { return std::exchange(requests_, {}); }
  std::vector<Outgoing> take_replies() { return std::exchange(replies_, {}); }

 private:
  struct Load {
    size_t requests = 0;
    Bytes bytes;
  };
  /// One user's requests in one lane.
  struct Lane {
    Load in_service;
    std::set<RequestId> waiting;
  };
  using LaneName = std::pair<std::string, RequestLane>;
  struct Pending {
    ReturnAddress to;
    Caller caller;
    Bytes size;
    RequestLane lane = RequestLane::change;
    std::optional<Packed<Request>> unserved;
    std::set<JobId> awaited;
    bool cancels_if_abandoned = false;
    bool is_for_any = false;
  };

  [[nodiscard]] bool has_room(const std::string& user, Bytes size);
  Result<> start_await(Pending& pending, const Packed<Request>& packed);
  void on_ended(const JobId& job);
  void serve(const LaneName& name);
  void on_served(RequestId request);
  void drop(RequestId request);
  void forget(RequestId request);

  Caps caps_;
  uint64_t last_request_ = 0;
  Load load_;
  std::map<std::string, Load> load_by_user_;
  std::map<LaneName, Lane> lanes_;
  std::unordered_map<RequestId, std::pair<LaneName, Bytes>> in_service_;
  std::unordered_map<RequestId, Pending> pending_;
  std::map<std::pair<std::string, RequestKey>, RequestId> by_key_;
  std::set<std::pair<ClientId, RequestId>> by_client_;
  std::set<std::pair<JobId, RequestId>> awaits_by_job_;
  std::vector<ClientRequest> requests_;
  std::vector<Outgoing> replies_;
};

}  // namespace drover
