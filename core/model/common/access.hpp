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

// Who may do what: people, and the hosts that speak for them. docs/admin/security.md has the model.

/// Each may do all that the one before may.
enum class Authority : uint8_t { user, site_operator, manager, kCount };

/// An entry in the audit log.
struct AuditEntry {
  std::string user;  ///< Empty for what a host did by itself.
  std::string host;
  std::string what;
  std::optional<std::string> failure;
  bool is_by_token = false;
  uint64_t number = 0;  ///< The journal gives it this and its time.
  Time time;
  DROVER_FIELDS(user, host, what, failure, is_by_token, number, time)
};

/// A host's number for an account.
enum class UserId : uint32_t {};

/// Who asked for something, and how to answer.
struct Caller {
  RequestId request{};
  std::string user;  ///< Empty if the host may not speak for the user: then only queries come.
  RequestKey key;
  std::string host;
  std::vector<std::string> groups;
  Authority authority = Authority::user;
  std::optional<Digest> token;  ///< The web token that named the user, if the kernel did not.
  std::optional<AuditEntry> audit_entry;  ///< Goes into the audit log with the request's receipt.
  std::optional<UserId> uid;              ///< On `host`, if its kernel named the user.
  std::optional<Time> issued;  ///< When the token or the user's key that named the user was made.
  Time since;  ///< Jobs that came under this name before then were another person's.
  DROVER_FIELDS(request, user, key, host, groups, authority, token, audit_entry, uid, issued, since)

  /// `job` is a JobDefinition or a JobOwnership.
  [[nodiscard]] bool owns(const auto& job) const {
    return job.owner == user && job.submitted >= since;
  }
};

/// Users as "ann", and groups as "@physics".
using People = std::vector<std::string>;
/// Who is more than a user. It counts only for calls from an admin host.
struct Staff {
  People operators;
  People managers;
  DROVER_FIELDS(operators, managers)
};

bool is_among(const Caller& caller, const People& people);

/// Refuses a caller below `needed`. `audit_entry` completes "only an operator may ...".
Result<> check_authority(const Caller& caller, Authority needed, std::string_view audit_entry);

/// Whom a host's door may speak for.
enum class HostRole : uint8_t {
  node,     ///< Users who have a job on it.
  login,    ///< Any user.
  admin,    ///< Operators and managers too.
  desktop,  ///< Nobody, but for the files of the jobs on it.
  user,     ///< The one user to whom its key was issued.
  kCount
};

/// A guest's key is in the hands of someone who is no administrator, so it opens only the gate.
constexpr bool is_guest(HostRole role) {
  return role == HostRole::desktop || role == HostRole::user;
}

/// To whom a key of the role `user` is issued.
struct KeyHolder {
  std::string user;
  std::vector<std::string> groups;
  std::optional<Time> issued;  ///< Of the join token. Replacing the key does not change it.
  DROVER_FIELDS(user, groups, issued)
};
std::string_view to_string(HostRole role);
Result<HostRole> parse_host_role(std::string_view text);

/// A host that has joined. Keys are public, and in Z85.
struct HostKeys {
  std::string name;
  HostRole role = HostRole::node;
  std::string door_key;
  std::string agent_key;  ///< Empty if the host runs no jobs.
  Time issued;
  KeyHolder holder;
  bool awaits_review = false;  ///< It came back with a backup, and may have been revoked since.
  DROVER_FIELDS(name, role, door_key, agent_key, issued, holder, awaits_review)
};

/// The server's half of a join token: a key that may do nothing but enrol hosts.
struct Invitation {
  std::string key;
  HostRole role = HostRole::node;
  bool runs_jobs = false;
  uint32_t uses = 1;
  Time expires;
  KeyHolder holder;
  DROVER_FIELDS(key, role, runs_jobs, uses, expires, holder)
};

struct KeyList {
  uint32_t version = 1;
  std::vector<HostKeys> hosts;
  std::vector<Invitation> invitations;
  std::string server_key;  ///< The public one, for tokens. The server sets it as it starts.
  DROVER_FIELDS(version, hosts, invitations, server_key)
};

/// A short name for a key, safe on a command line.
std::string fingerprint(std::string_view key);

}  // namespace drover
