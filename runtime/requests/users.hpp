#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "storage/reader.hpp"

// Keeps a new holder of a user's name from inheriting the jobs, secrets and tokens of the last.
namespace drover {

/// Jobs change first, each in a commit of its own. While any has yet to, there is no `commit`, and
/// the request is to be sent again. So a crash at any point leaves nothing half done for good.
struct UserChange {
  std::vector<std::pair<JobNumber, OwnerChange>> to_jobs;
  std::optional<UserCommit> commit;
};

/// The answer that has a client send its request again.
Answer ask_to_repeat(const Caller& caller);

enum class Recognition : uint8_t { known, first_seen, uid_changed };

/// Holds the caller's user id against what their host has said before, and sets `caller.since`.
/// Refuses a token or a key that was issued to an earlier holder of the name.
Result<Recognition> recognise(Caller& caller, const Reader& reader, Time now);

/// The id with which the host has named the user, unless the name has changed hands since.
std::optional<UserId> known_uid(const std::string& user, const std::string& host,
                                const Reader& reader);

UserCommit note_account(const Caller& caller, Time now);
/// Holds the name's jobs and ends its tokens, until a manager has ruled.
UserChange note_new_uid(const Caller& caller, const Reader& reader, Time now);

Result<UserChange> manage_user(const Caller& caller, const ManageUser& request,
                               const Reader& reader, Time now);

/// The accounts that jobs or tokens depend on, though their users may run no command for months.
std::vector<AccountCheck> accounts_to_check(const Reader& reader);

/// Live jobs of users who have been retired, which a backup can bring back.
std::vector<std::pair<JobNumber, OwnerChange>> jobs_of_retired_users(const Reader& reader);

}  // namespace drover
