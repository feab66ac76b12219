#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/messages.hpp"

namespace drover {

/// Owns the requests that are in the server: how many there may be, who gets each answer, and
/// which jobs each Await still waits for. It does no I/O.
class Switchboard {
 public:
  struct Caps {
    size_t requests_per_user = 8192;
    size_t requests = 65'536;
    Bytes bytes_per_user = mebibytes(512);
    Bytes bytes = mebibytes(1024);
  };
  /// A client, by its door and that door's number for it.
  using Origin = std::pair<std::string, ConnectionId>;
  struct Outgoing {
    Origin to;
    Reply reply;
  };

  explicit Switchboard(Caps caps) : caps_(caps) {}

  /// What to give a desk; nothing if the call was refused, or repeats one that is under way.
  std::optional<Inquiry> accept(const std::string& door, RelayedCall relayed);
  void answer(Answer answer);
  void on_ended(const JobId& job);
  void on_left(const Origin& client);

  /// The replies that the calls above have produced.
  std::vector<Outgoing> take_replies() { return std::exchange(replies_, {}); }

 private:
  struct Load {
    size_t requests = 0;
    Bytes bytes;
  };
  struct Pending {
    Origin origin;
    CallTag tag{};
    std::string user;
    RequestKey key;
    Bytes size;
    std::set<JobId> awaited;
  };

  [[nodiscard]] bool has_room(const std::string& user, Bytes size);
  Result<> start_await(RequestId request, const Packed<Request>& packed);
  void forget(RequestId request);

  Caps caps_;
  uint64_t last_request_ = 0;
  Load load_;
  std::map<std::string, Load> load_by_user_;
  std::unordered_map<RequestId, Pending> pending_;
  std::map<std::pair<std::string, RequestKey>, RequestId> by_key_;
  std::set<std::pair<JobId, RequestId>> awaits_by_job_;
  std::set<std::pair<Origin, RequestId>> awaits_by_client_;
  std::vector<Outgoing> replies_;
};

/// Whether an encoded request is a `Kind`, without decoding it.
template <class Kind>
bool is_a(const Packed<Request>& request) {
  return peek_alternative(request.bytes) == Request(Kind{}).index();
}

}  // namespace drover
