#pragma once

#include <string>
#include <utility>

#include "core/client_protocol.hpp"

namespace drover {

/// A client, by its door and that door's number for it.
using Origin = std::pair<std::string, ConnectionId>;

/// Where the answer to one call goes.
struct ReturnAddress {
  Origin origin;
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
  return ((peek_alternative(request.bytes) == Request(Kinds{}).index()) || ...);
}

inline bool is_a_change(const Packed<Request>& request) {
  return is_a<Submit, Control, ManageNode, Reserve, Reload, Alteration, Swap, Configure, Recount>(
      request);
}

}  // namespace drover
