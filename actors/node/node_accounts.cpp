// The part of Node that deals with the accounts of jobs' owners: it has them verified before a
// launch, and keeps the jobs of a user who has no account here away for a time.

#include <algorithm>
#include <chrono>
#include <vector>

#include "actors/node/node.hpp"

namespace drover {
namespace {

/// A user with no account on the node is tried again after a pause, which doubles up to this.
constexpr Duration kLongestAccountPause = std::chrono::minutes(5);
/// How long the submit host is given to say whether the user's id has changed.
constexpr Duration kAccountCheckTime = std::chrono::seconds(2);

}  // namespace

bool Node::add_owner_uid(LaunchOrder& order, Outbox& out) {
  if (!verifies_owners_) {
    return true;
  }
  const auto [entry, is_new] = verified_owners_.try_emplace({order.owner, order.submit_host});
  if (is_new) {
    out.to_gateway(AccountCheck{order.owner, order.submit_host, record_.name});
  }
  order.owner_uid = entry->second ? entry->second->uid : std::nullopt;
  return entry->second.has_value();
}

void Node::on(const AccountVerdict& verdict, Outbox& out) {
  const auto entry = verified_owners_.find({verdict.user, verdict.submit_host});
  if (entry == verified_owners_.end() || !session_) {
    return;  // The agent's next hello has the owner verified again.
  }
  entry->second = verdict;
  std::vector<AttemptId> waiting;
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.launch.owner == verdict.user && !attempt.is_with_agent && !attempt.is_reported) {
      waiting.push_back(id);
    }
  }
  for (const AttemptId& id : waiting) {
    // The hold shows a change that the server noticed after the job had been given this node.
    const bool is_held =
        reader_->record(id.job).value_or(JobStatus{}).system_hold == SystemHold::uid_changed;
    if (verdict.has_changed || is_held) {
      on(AttemptResult{.attempt = id,
                       .outcome = {.reason = Reason::no_account,
                                   .detail = fmt::format("{} has a new user id", verdict.user)},
                       .has_lookup_failed = true},
         out);
    } else {
      dispatch(attempts_.at(id), out);
    }
  }
  if (verdict.has_changed) {
    verified_owners_.erase({verdict.user, verdict.submit_host});
  }
}

bool Node::note_account(const AttemptResult& result, const std::string& user, Outbox& out) {
  if (result.outcome.reason != Reason::no_account) {
    account_pauses_.erase(user);
    return false;
  }
  std::erase_if(verified_owners_,
                [&](const auto& entry) { return entry.second && entry.second->user == user; });
  if (std::ranges::count(record_.missing_accounts, user, &MissingAccount::user) > 0) {
    return false;
  }
  record_.missing_accounts.push_back({user, result.outcome.detail});
  Duration& pause = account_pauses_[user];
  pause = std::clamp(2 * pause, kPauseAfterFault, kLongestAccountPause);
  const JobNumber job = result.attempt.job.number;
  out.to_node(record_.name, AccountRetry{user, reader_->definition(job).value().submit_host},
              pause);
  return true;
}

void Node::on(const AccountRetry& retry, Outbox& out) {
  if (!retry.submit_host.empty()) {
    // If the check finds that another person now has the name, the earlier person's jobs are put on
    // hold before the node takes any again.
    out.to_gateway(AccountCheck{retry.user, retry.submit_host});
    out.to_node(record_.name, AccountRetry{retry.user}, kAccountCheckTime);
  } else if (std::erase_if(record_.missing_accounts,
                           [&](const MissingAccount& one) { return one.user == retry.user; }) > 0) {
    publish(out);
  }
}

}  // namespace drover
