// The messages that several kinds of actor accept, and the one that a request lane does.
#pragma once

#include <optional>
#include <variant>

#include "core/model/policy/demand.hpp"
#include "core/protocol/agent_protocol.hpp"
#include "core/protocol/requests/request_table.hpp"

namespace drover {

/// A timer that an actor set for itself. Timers cannot be cancelled, so the actor uses `due` to
/// tell the latest from those that it replaced.
struct Tick {
  Time due;
  DROVER_FIELDS(due)
};

/// A response that the gateway is to send to a client.
struct Answer {
  RequestId request{};
  Packed<Response> response;
  DROVER_FIELDS(request, response)
};

struct ClientRequest {
  Caller caller;
  Packed<Request> request;
  std::optional<QueueSample> sample;  ///< The planner adds this in answer to a SampleWanted.
  DROVER_FIELDS(caller, request, sample)
};

using RequestMessage = std::variant<ClientRequest>;

}  // namespace drover
