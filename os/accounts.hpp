#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "os/host.hpp"

namespace drover::os {

/// A user as this host knows them. Looking one up may wait for a directory server.
struct Identity {
  Account account;
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

/// These return nothing if there is no such account. An error means that the lookup itself failed.
Result<std::optional<Identity>> look_up_identity(const std::string& name);
Result<std::optional<Identity>> look_up_identity(uid_t uid);
/// These are for callers that treat a failed lookup like a missing account.
std::optional<Identity> find_identity(const std::string& name);
std::optional<Identity> find_identity(uid_t uid);
/// Returns the group's name, or its number if it has no name.
std::string group_name(gid_t gid);

/// Returns the identity to take on for this user's work, or nothing if the process already runs as
/// that user. It fails for an unknown user, for root unless that is allowed, and if this process
/// cannot change its user. Only a failed lookup gives Fault::system.
Result<std::optional<Identity>> identity_to_assume(const std::string& user, bool allows_root);

/// Permanently takes on the user's ids and groups. If it cannot, it sets errno and returns false.
bool become(const Identity& identity);

}  // namespace drover::os
