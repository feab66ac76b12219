#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "storage/reader.hpp"

// Keeps a person who is given a user name from inheriting the jobs, secrets and tokens of the
// person who had it before.
namespace drover {

/// A change to a user, made in two rounds. The user's jobs change first, each in a commit of its
/// own. While any job has yet to change there is no `commit`, and the client is told to repeat its
/// request. So whatever a crash interrupts, the repeat finishes.
struct UserChange {
  std::vector<std::pair<JobNumber, OwnerChange>> to_jobs;
  std::optional<UserCommit> commit;
};

/// The answer that makes a client send its request again.
Answer ask_to_repeat(const Caller& caller);

enum class Recognition : uint8_t { known, first_seen, uid_changed };

/// Compares the caller's user id with the one that their host gave before, and sets `caller.since`.
/// Refuses a token or a key that was issued to an earlier holder of the name.
Result<Recognition> recognise(Caller& caller, const Reader& reader, Time now);

/// The id with which the host has named the user, unless the name has changed hands since.
std::optional<UserId> known_uid(const std::string& user, const std::string& host,
                                const Reader& reader);

UserCommit note_account(const Caller& caller, Time now);
/// Puts the name's jobs on hold and revokes its tokens. The jobs stay on hold until a manager keeps
/// or retires the user.
UserChange note_new_uid(const Caller& caller, const Reader& reader, Time now);

Result<UserChange> manage_user(const Caller& caller, const ManageUser& request,
                               const Reader& reader, Time now);

/// The accounts that jobs or tokens depend on. They are checked regularly, since their users may
/// run no command for months.
std::vector<AccountCheck> accounts_to_check(const Reader& reader);

/// The messages that cancel the live jobs of retired users. Restoring a backup can bring such jobs
/// back.
std::vector<std::pair<JobNumber, OwnerChange>> jobs_of_retired_users(const Reader& reader);

}  // namespace drover
