// How requests and responses travel: between a client and the door on its host, and between that
// door and the server. Variants only ever grow at the end.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/protocol/requests/request_table.hpp"
#include "core/protocol/welcome.hpp"

namespace drover {

/// A client's number for one of its calls. Zero marks a reply about the connection itself.
enum class CallTag : uint32_t {};
/// A door's number for one of its clients.
enum class ConnectionId : uint64_t {};

/// From a client to its door.
struct Call {
  uint32_t version = 0;
  CallTag tag{};
  RequestKey key;
  Packed<Request> request;
  /// A web token's secret. The token then names the caller, in place of the kernel.
  std::optional<std::string> token;
  DROVER_FIELDS(version, tag, key, request, token)
};

/// The door's first message to a client, sent once the door can reach the server.
struct Greeting {
  uint32_t version = kProtocolVersion;
  std::string server;
  DROVER_FIELDS(version, server)
};

struct Reply {
  CallTag tag{};
  Packed<Response> response;
  DROVER_FIELDS(tag, response)
};

using ToClient = std::variant<Greeting, Reply>;

struct DoorHello {
  uint32_t version = kProtocolVersion;
  /// Set on a system with no door, where each program connects to the server by itself. A host may
  /// have many such connections, and none of them is asked to start a helper.
  bool is_direct = false;
  bool looks_up_users = false;  ///< The door answers LookUpUser.
  DROVER_FIELDS(version, is_direct, looks_up_users)
};

/// A call, with what the door's kernel and accounts say about the caller.
struct RelayedCall {
  ConnectionId connection{};
  std::string user;
  Call call;
  std::vector<std::string> groups;
  std::optional<UserId> uid;
  DROVER_FIELDS(connection, user, call, groups, uid)
};

struct ClientLeft {
  ConnectionId connection{};
  DROVER_FIELDS(connection)
};

struct RelayedReply {
  ConnectionId connection{};
  Reply reply;
  DROVER_FIELDS(connection, reply)
};

/// Sent under a join token's key, this joins a host. Sent under a door's key, it replaces that
/// host's keys.
struct Enrol {
  uint32_t version = kProtocolVersion;
  std::string name;
  std::string door_key;
  std::string agent_key;
  std::string server_address;  ///< It is set by a host that joins as a standby.
  DROVER_FIELDS(version, name, door_key, agent_key, server_address)
};

/// The contents of the files that a standby needs before it can start.
struct ServerFiles {
  std::string secret_key;
  KeyList keys;
  std::string etcd_settings;
  std::string configuration;
  DROVER_FIELDS(secret_key, keys, etcd_settings, configuration)
};

struct Enrolled {
  HostKeys host;
  std::string server;
  std::optional<ServerFiles> server_files;
  DROVER_FIELDS(host, server, server_files)
};

/// Has a door start the helper for files, as this user.
struct StartHelper {
  std::string user;
  DROVER_FIELDS(user)
};

struct HelperFailed {
  std::string user;
  Error error;
  DROVER_FIELDS(user, error)
};

/// Asks a door which user id and groups a user has on its host now. UserGroups is the answer.
struct LookUpUser {
  std::string user;
  DROVER_FIELDS(user)
};

struct UserGroups {
  std::string user;
  std::optional<std::vector<std::string>> groups;  ///< Absent if there is no such account.
  std::optional<Error> failure;                    ///< Why the lookup itself failed, if it did.
  std::optional<UserId> uid;
  DROVER_FIELDS(user, groups, failure, uid)
};

using FromDoor = std::variant<DoorHello, RelayedCall, ClientLeft, Enrol, HelperFailed, UserGroups>;
using ToDoor = std::variant<Error, Welcome, RelayedReply, Enrolled, StartHelper, LookUpUser>;

}  // namespace drover
