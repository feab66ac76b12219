// The messages to the gateway.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/protocol/messages/common.hpp"
#include "core/protocol/messages/node.hpp"

namespace drover {

/// An order that the gateway is to send to the agent on this session.
struct AgentDelivery {
  SessionId session{};
  Packed<ToAgent> message;
  DROVER_FIELDS(session, message)
};

struct JobsEnded {
  std::vector<JobId> jobs;
  std::optional<RequestId> found_for;  ///< The Await for which a request handler looked them up.
  DROVER_FIELDS(jobs, found_for)
};

/// A write has failed. Memory is then ahead of the store, so the server must recover from the
/// store.
struct StoreFailed {
  Error error;
  DROVER_FIELDS(error)
};

/// An attempt has come to a node, or has left it. The gateway uses this to decide which users the
/// node's door may speak for.
struct NodeOccupancy {
  std::string node;
  std::string user;
  JobId job;
  bool begins = false;
  DROVER_FIELDS(node, user, job, begins)
};

struct TokenChange {
  std::vector<WebToken> added;
  std::vector<WebToken> removed;
  DROVER_FIELDS(added, removed)
};

/// Asks the owner's helper on the submit host to fetch the output that nodes keep of a job.
struct DeliveryWanted {
  JobId job;
  std::string user;
  std::string host;
  DROVER_FIELDS(job, user, host)
};

/// Asks a host for a user's id, to find out whether the name has been given to another person.
struct AccountCheck {
  std::string user;
  std::string host;
  std::optional<std::string> node;  ///< A node whose launch waits for an AccountVerdict.
  DROVER_FIELDS(user, host, node)
};

/// Has a pool's program run for a node. It passes through the journal, so that the node's new phase
/// is durable first.
struct PoolOrder {
  std::string pool;
  PoolProgram program = PoolProgram::start;
  std::string node;
  DROVER_FIELDS(pool, program, node)
};

using GatewayMessage =
    std::variant<Answer, AgentDelivery, JobsEnded, StoreFailed, NodeOccupancy, Staff, TokenChange,
                 DeliveryWanted, AccountCheck, ClientRequest, PoolOrder>;

}  // namespace drover
