#include "actors/journal/notice_rules.hpp"

#include <algorithm>
#include <utility>

namespace drover {

std::optional<Notice> NoticeRules::for_arrival(const JobDefinition& job, const JobStatus& status,
                                               Time now) const {
  if (!keeps_accounts_) {
    return std::nullopt;
  }
  return Notice{.job = {job.number}, .time = now, .status = status, .queue = job.spec.queue};
}

std::vector<Notice> NoticeRules::for_commit(Commit commit, Time now) const {
  std::vector<Notice> notices;
  if (commit.reopened && keeps_accounts_) {
    const StatusChange& whole = commit.changes.back();
    notices.push_back(
        {.job = whole.job, .time = now, .status = whole.status, .queue = commit.who.queue});
  }
  if (commit.redefined && commit.redefined->was.queue != commit.redefined->job.spec.queue) {
    if (auto moved = for_arrival(commit.redefined->job, commit.changes.back().status, now)) {
      notices.push_back(std::move(*moved));
    }
  }
  for (auto& [id, was, status] : commit.changes) {
    // An array sends mail as a whole, never for each member.
    const bool is_mailed = commit.is_mailed && !id.index && sends_mail_;
    const bool is_accounted =
        (has_ended(status.state) && !has_ended(was)) || is_on_node(status.state) != is_on_node(was);
    if (is_mailed || (is_accounted && keeps_accounts_)) {
      // A job that was queued again has lost the times of its attempt, which the notice needs.
      if (const auto attempt = std::ranges::find(commit.earlier_attempts, id, &EarlierAttempt::job);
          attempt != commit.earlier_attempts.end()) {
        status = attempt->status;
      }
      notices.push_back({0, id, now, was, std::move(status), commit.who.queue, is_mailed});
    }
  }
  return notices;
}

std::vector<std::string> NoticeRules::warnings_for(const std::vector<JobSpec>& jobs) const {
  // Mail on an abort alone is the default in PBS, so it does not show that the user expects any.
  const auto expects_mail = [](const JobSpec& spec) {
    return spec.mail != Mail{} && spec.mail != Mail{.on_abort = true};
  };
  if (!sends_mail_ && std::ranges::any_of(jobs, expects_mail)) {
    return {"no mail will come, since the server has no sendmail program"};
  }
  return {};
}

}  // namespace drover
