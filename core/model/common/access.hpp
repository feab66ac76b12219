#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/fields.hpp"
#include "core/base/ids.hpp"
#include "core/base/units.hpp"

namespace drover {

// Who may do what: people, and the hosts that speak for them. docs/admin/security.md describes the
// model.

/// Each level may do all that the level before it may.
enum class Authority : uint8_t { user, site_operator, manager, kCount };

/// The job or node that an entry is about. One command's entries that differ only in the name and
/// the owner become one.
struct AuditTarget {
  uint64_t command = 0;
  std::string verb;
  std::string noun;
  std::string name;
  std::string owner;
  std::string note;
  DROVER_FIELDS(command, verb, noun, name, owner, note)
};

/// An entry in the audit log.
struct AuditEntry {
  std::string user;  ///< Empty for what a host did by itself.
  std::string host;
  std::string what;
  std::optional<std::string> failure;
  bool is_by_token = false;
  uint64_t number = 0;  ///< The journal fills in the number and the time.
  Time time;
  std::optional<AuditTarget> target;  ///< It is not stored.
  DROVER_FIELDS(user, host, what, failure, is_by_token, number, time, target)
};

/// The numeric id (uid) of an account on one host.
enum class UserId : uint32_t {};

/// Says that a message is for one of the many jobs that a request names.
struct RequestPart {
  uint32_t position = 0;
  uint32_t count = 0;
  DROVER_FIELDS(position, count)
};

/// Who asked for something, and how to answer.
struct Caller {
  RequestId request{};
  /// This is empty if the host may not speak for the user. Only queries arrive without a user.
  std::string user;
  RequestKey key;
  std::string host;
  std::vector<std::string> groups;
  Authority authority = Authority::user;
  std::optional<Digest> token;  ///< The web token that named the user, if the kernel did not.
  std::optional<AuditEntry> audit_entry;  ///< Goes into the audit log with the request's receipt.
  std::optional<UserId> uid;   ///< The user's id on `host`, if its kernel named the user.
  std::optional<Time> issued;  ///< When the token or the user's key that named the user was made.
  /// Jobs that were submitted under this name before this time were another person's.
  Time since;
  std::optional<RequestPart> part;
  DROVER_FIELDS(request, user, key, host, groups, authority, token, audit_entry, uid, issued, since,
                part)

  [[nodiscard]] bool is_staff() const { return authority != Authority::user; }
  /// `job` is a JobDefinition or a JobOwnership.
  [[nodiscard]] bool owns(const auto& job) const {
    return job.owner == user && job.submitted >= since;
  }
};

/// A list of users and groups, written as "ann" and "@physics".
using People = std::vector<std::string>;
/// The operators and managers. They have their authority only in calls from an admin host.
struct Staff {
  People operators;
  People managers;
  DROVER_FIELDS(operators, managers)
};

bool is_among(const Caller& caller, const People& people);

/// Refuses a caller with less authority than `needed`. `action` completes the sentence "only a
/// manager may ...".
Result<> check_authority(const Caller& caller, Authority needed, std::string_view action);

/// A host's role says whom its door may speak for.
enum class HostRole : uint8_t {
  node,     ///< Users who have a job on it.
  login,    ///< Any user.
  admin,    ///< Operators and managers too.
  desktop,  ///< Nobody, except to move the files of the jobs on it.
  user,     ///< The one user to whom its key was issued.
  kCount
};

/// A guest is a host whose key is held by someone who is not an administrator. It connects to the
/// gate, and never to the server itself.
constexpr bool is_guest(HostRole role) {
  return role == HostRole::desktop || role == HostRole::user;
}

/// The user to whom a key of the role `user` is issued.
struct KeyHolder {
  std::string user;
  std::vector<std::string> groups;
  /// When the join token was made. Replacing the key does not change this.
  std::optional<Time> issued;
  DROVER_FIELDS(user, groups, issued)
};
std::string_view to_string(HostRole role);
Result<HostRole> parse_host_role(std::string_view text);

/// The public keys of a host that has joined, in Z85 encoding.
struct HostKeys {
  std::string name;
  HostRole role = HostRole::node;
  std::string door_key;
  std::string agent_key;  ///< Empty if the host runs no jobs.
  Time issued;
  KeyHolder holder;
  /// The keys came back with a backup, and may have been revoked since it was made.
  bool awaits_review = false;
  /// Where the others reach this host, if it is a server of a cluster that uses etcd.
  std::string server_address;
  DROVER_FIELDS(name, role, door_key, agent_key, issued, holder, awaits_review, server_address)
};

/// The server's half of a join token: a key that may do nothing but enrol hosts.
struct Invitation {
  std::string key;
  HostRole role = HostRole::node;
  bool runs_jobs = false;
  uint32_t uses = 1;
  Time expires;
  KeyHolder holder;
  bool is_for_server = false;  ///< The host becomes a standby, and gets the server's secret key.
  /// If this is set, the token is for the nodes whose names fit these patterns. It can be used
  /// again and again, and lets such a node join anew once the last of that name is gone.
  std::string nodes;
  DROVER_FIELDS(key, role, runs_jobs, uses, expires, holder, is_for_server, nodes)
};

struct KeyList {
  uint32_t version = 1;
  std::vector<HostKeys> hosts;
  std::vector<Invitation> invitations;
  /// The server's public key, which goes into join tokens. The server sets it as it starts.
  std::string server_key;
  std::string next_server_key;
  DROVER_FIELDS(version, hosts, invitations, server_key, next_server_key)

  [[nodiscard]] std::vector<std::string> server_addresses() const;
};

/// A short name for a key, which is safe to use on a command line.
std::string fingerprint(std::string_view key);

}  // namespace drover
