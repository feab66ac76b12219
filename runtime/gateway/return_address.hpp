#pragma once

#include <optional>
#include <string>
#include <utility>

#include "core/protocol/client_protocol.hpp"

namespace drover {

/// A client, by its door and that door's number for it.
using ClientId = std::pair<std::string, ConnectionId>;

/// Where the answer to one call goes.
struct ReturnAddress {
  ClientId client;
  CallTag tag{};
};

struct Outgoing {
  ReturnAddress to;
  Packed<Response> response;
};

inline Outgoing reply(ReturnAddress to, const Response& response) {
  return {std::move(to), pack(response)};
}

/// Whether an encoded request is one of these kinds, without decoding it.
template <class... Kinds>
bool is_a(const Packed<Request>& request) {
  const std::optional<size_t> kind = peek_alternative(request.bytes);
  return ((kind == Request(Kinds{}).index()) || ...);
}

inline bool is_a_change(const Packed<Request>& request) {
  return is_a<Submit, Control, ManageNode, Reserve, Reload, Alteration, Swap, Configure,
              ImportPastJobs, TakeSnapshot, IssueToken, RevokeTokens, ManageUser>(request);
}

/// Each kind has a desk of its own, so that a slow one never delays a quick one.
enum class RequestLane : uint8_t {
  change,
  bulk_change,
  job_lookup,  ///< At a few named jobs.
  lookup,
  listing,
  forecast,
  kCount
};

RequestLane lane_of(const Packed<Request>& request);

}  // namespace drover
