#include "runtime/requests/users.hpp"

#include <algorithm>
#include <set>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

/// The messages for those of the user's live jobs that were submitted before `until`, and whose
/// state does not show the change yet.
std::vector<std::pair<JobNumber, OwnerChange>> jobs_to_tell(const std::string& user, Time until,
                                                            const OwnerChange& news,
                                                            const Reader& reader) {
  using enum OwnerChange::Kind;
  std::vector<std::pair<JobNumber, OwnerChange>> messages;
  for (const JobNumber job :
       until > Time{} ? reader.live_jobs_of(user) : std::vector<JobNumber>{}) {
    const std::optional<JobStatus> status = reader.record({job});
    if (!status) {
      continue;
    }
    const StateCounts state_counts = status->state_counts();
    const bool is_held = status->system_hold == SystemHold::uid_changed;
    const bool is_cancelled = state_counts.live() == state_counts[State::exiting] &&
                              status->outcome.reason == Reason::cancelled;
    const bool knows = news.kind == retired ? is_cancelled : is_held == (news.kind == suspected);
    if (!knows && reader.definition(job).value_or(JobDefinition{}).submitted < until) {
      messages.emplace_back(job, news);
    }
  }
  return messages;
}

/// A job that was accepted within this same millisecond still belongs to the earlier person.
Time just_after(Time now) { return now + Duration(1); }

}  // namespace

Answer ask_to_repeat(const Caller& caller) {
  return {caller.request, pack(Response(Error{Fault::busy, "the user's jobs are being changed"}))};
}

Result<Recognition> recognise(Caller& caller, const Reader& reader, Time now) {
  if (caller.user.empty()) {
    return Recognition::known;
  }
  const UserRecord user = reader.user(caller.user);
  caller.since = user.since();
  if (caller.issued && *caller.issued < caller.since) {
    return fail(Fault::unauthenticated,
                "this key or token was issued to an earlier user of the name {}; get a new one",
                caller.user);
  }
  if (!caller.uid) {
    return Recognition::known;
  }
  const std::optional<KnownAccount> account = reader.account(caller.user, caller.host);
  if (!account || account->seen < user.accounts_since) {
    return Recognition::first_seen;
  }
  if (account->uid == caller.uid) {
    return Recognition::known;
  }
  // A new user id reaches the hosts one by one. It counts as a change only on the first.
  if (user.accounts_since > Time{} &&
      std::ranges::any_of(reader.accounts_of(caller.user), [&](const KnownAccount& other) {
        return other.uid == caller.uid && other.seen >= user.accounts_since;
      })) {
    return Recognition::first_seen;
  }
  caller.since = just_after(now);
  return Recognition::uid_changed;
}

std::optional<UserId> known_uid(const std::string& user, const std::string& host,
                                const Reader& reader) {
  const std::optional<KnownAccount> account = reader.account(user, host);
  return account && account->seen >= reader.user(user).accounts_since ? std::optional(account->uid)
                                                                      : std::nullopt;
}

UserCommit note_account(const Caller& caller, Time now) {
  return {.account = KnownAccount{caller.user, caller.host, caller.uid.value(), now}};
}

UserChange note_new_uid(const Caller& caller, const Reader& reader, Time now) {
  UserChange change{jobs_to_tell(caller.user, kNever, {OwnerChange::Kind::suspected}, reader)};
  if (change.to_jobs.empty()) {
    UserCommit& commit = change.commit.emplace(note_account(caller, now));
    // The id has probably changed on the user's other hosts too. What is known of those is
    // forgotten, so that the change does not count again.
    UserRecord& user = commit.user.emplace(reader.user(caller.user));
    user.uid_changed = just_after(now);
    user.accounts_since = now;
    user.last_job_before_change = reader.meta().value().last_job;
    commit.tokens.removed = reader.tokens(caller.user);
    commit.answer = ask_to_repeat(caller);
    commit.audit_entry = {
        .host = caller.host,
        .what = fmt::format("user {0} has a new user id, {1}; earlier jobs wait for "
                            "'drover user keep {0}' or 'drover user retire {0}'",
                            caller.user, value_of(caller.uid.value()))};
  }
  return change;
}

Result<UserChange> manage_user(const Caller& caller, const ManageUser& request,
                               const Reader& reader, Time now) {
  DROVER_CHECK(check_authority(caller, Authority::manager, "retire or keep a user"));
  const std::string& name = request.user;
  if (name.empty() || name.size() > limits::kName.count || printable(name) != name) {
    return fail(Fault::invalid, "{} cannot be the name of a user", quote(name));
  }
  UserRecord user = reader.user(name);
  const bool is_in_doubt = user.uid_changed > Time{};
  const bool keeps = request.action == UserAction::keep;
  if (keeps && !is_in_doubt) {
    return fail(Fault::wrong_state,
                "no host has named {} with a new user id; have them run any command, and try again",
                name);
  }
  if (!keeps && !reader.has_seen(name)) {
    return fail(Fault::unknown_name, "this cluster knows no user {}; check the spelling",
                quote(name));
  }
  // If the name has a new holder already, only the jobs from before the change are retired.
  const Time until = is_in_doubt && !keeps ? user.uid_changed : just_after(now);
  const OwnerChange news{keeps ? OwnerChange::Kind::dismissed : OwnerChange::Kind::retired,
                         caller.user};
  UserChange change{jobs_to_tell(name, until, news, reader)};
  if (change.to_jobs.empty()) {
    UserCommit& commit = change.commit.emplace();
    if (!keeps && !is_in_doubt) {
      user.accounts_since = now;
      commit.tokens.removed = reader.tokens(name);
    }
    if (!keeps) {
      user.retired = until;
      user.last_retired_job =
          is_in_doubt ? user.last_job_before_change : reader.meta().value().last_job;
    }
    user.uid_changed = {};
    commit.user = user;
    commit.receipt = Receipt{
        caller, pack(Response(Done{
                    is_in_doubt && !keeps ? "the name has a new holder, whose jobs go on" : ""}))};
  }
  return change;
}

std::vector<AccountCheck> accounts_to_check(const Reader& reader) {
  std::set<std::pair<std::string, std::string>> accounts;
  for (const JobNumber number : reader.first_live_jobs()) {
    if (const std::optional<JobDefinition> job = reader.definition(number)) {
      accounts.emplace(job->owner, job->submit_host);
    }
  }
  // A token's account is checked whenever the token is used, so here it only needs a first user id
  // to compare with later.
  for (const WebToken& token : reader.tokens(std::nullopt)) {
    if (!reader.account(token.user, token.host)) {
      accounts.emplace(token.user, token.host);
    }
  }
  std::vector<AccountCheck> checks;
  checks.reserve(accounts.size());
  for (const auto& [user, host] : accounts) {
    checks.push_back({user, host});
  }
  return checks;
}

std::vector<std::pair<JobNumber, OwnerChange>> jobs_of_retired_users(const Reader& reader) {
  std::vector<std::pair<JobNumber, OwnerChange>> messages;
  for (const UserRecord& user : reader.users()) {
    std::ranges::move(
        jobs_to_tell(user.user, user.retired, {OwnerChange::Kind::retired, "the server"}, reader),
        std::back_inserter(messages));
  }
  return messages;
}

}  // namespace drover
