// The part of Node that deals with unknown attempts: those that started after the backup from which
// the store was restored.

#include <algorithm>

#include "actors/node/node.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover {

/// An attempt that the agent has and the server does not is normally one that was given up, and is
/// killed. But at the first hello after a restoration it may just be newer than the backup. Such an
/// attempt is left to finish, and its job is put on hold so that it does not run twice.
void Node::keep_unknown_attempts(const std::vector<HostedAttempt>& hosted_attempts, Outbox& out) {
  const Epoch restored = reader_->restored_in();
  const bool is_first_since = std::exchange(record_.reconciled, restored) < restored;
  const std::vector<HostedAttempt> kept_before = std::exchange(record_.unknown_attempts, {});
  for (const HostedAttempt& hosted : hosted_attempts) {
    const AttemptId& id = hosted.attempt;
    if (!superseded_.contains(id)) {
      continue;
    }
    const std::optional<JobStatus> job = reader_->status(id.job);
    const bool is_superseded = job && (has_ended(job->state) || job->attempts >= id.number);
    if ((is_first_since && !is_superseded) ||
        std::ranges::count(kept_before, id, &HostedAttempt::attempt) > 0) {
      superseded_.erase(id);
      record_.unknown_attempts.push_back(hosted);
      // This is repeated at every hello, since a crash can come between the node's commit and the
      // job's.
      if (job) {
        out.to_job(id.job.number, UnknownAttemptSeen{id.job, record_.name});
      }
    }
  }
}

bool Node::finish_unknown_attempt(const AttemptResult& result, Outbox& out) {
  const auto unknown =
      std::ranges::find(record_.unknown_attempts, result.attempt, &HostedAttempt::attempt);
  if (unknown == record_.unknown_attempts.end()) {
    return false;
  }
  JobStatus seen{.outcome = result.outcome};
  seen.redact();
  out.to_journal(AuditEntry{.host = record_.name,
                            .what = fmt::format("job {} of {}, which started after the backup, {}",
                                                to_string(result.attempt.job), unknown->owner,
                                                describe(seen.outcome))},
                 kAtOnce);
  record_.unknown_attempts.erase(unknown);
  publish(out);
  tell_agent(Acknowledgement{result.attempt}, out);
  for (auto& [id, attempt] : attempts_) {
    dispatch(attempt, out);
  }
  return true;
}

bool Node::has_unknown_attempt_of(const JobId& job) const {
  return std::ranges::any_of(record_.unknown_attempts, [&](const HostedAttempt& unknown) {
    return unknown.attempt.job == job;
  });
}

}  // namespace drover
