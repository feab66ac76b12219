#pragma once

#include <string>
#include <utility>

#include "core/protocol/client_protocol.hpp"

namespace drover {

/// Identifies a client by the routing id of its door, and that door's number for its connection.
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

}  // namespace drover
