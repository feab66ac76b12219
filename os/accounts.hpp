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

/// Nothing if there is no such account. An error means that the lookup itself failed.
Result<std::optional<Identity>> look_up_identity(const std::string& name);
Result<std::optional<Identity>> look_up_identity(uid_t uid);
/// For callers that would do the same after a failed lookup as for a missing account.
std::optional<Identity> find_identity(const std::string& name);
std::optional<Identity> find_identity(uid_t uid);
/// The group's name or, for one that has none, the number.
std::string group_name(gid_t gid);

/// Who to become for this user's work: nobody, if that is this process's own user. Fails for an
/// unknown user, for root unless that is allowed, and where this process cannot change its user.
/// Only a failed lookup gives Fault::system.
Result<std::optional<Identity>> identity_to_assume(const std::string& user, bool allows_root);

/// Takes on the user's ids and groups for good. Returns false, with errno set, if it cannot.
bool become(const Identity& identity);

}  // namespace drover::os
