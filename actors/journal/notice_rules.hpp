#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/protocol/messages/messages.hpp"
#include "core/protocol/notice.hpp"

namespace drover {

/// Decides which changes leave a Notice for `drover-scribe`, which sends the mail and writes the
/// accounting log. The caller puts each notice in the batch of the change that it reports.
class NoticeRules {
 public:
  explicit NoticeRules(const Policy& policy)
      : sends_mail_(policy.sends_mail), keeps_accounts_(policy.keeps_accounts) {}

  /// The notice that a job has entered its queue, by a submission or by a move.
  [[nodiscard]] std::optional<Notice> for_arrival(const JobDefinition& job, const JobStatus& status,
                                                  Time now) const;
  [[nodiscard]] std::vector<Notice> for_commit(Commit commit, Time now) const;
  /// Warns the submitter of jobs that ask for mail which this server cannot send.
  [[nodiscard]] std::vector<std::string> warnings_for(const std::vector<JobSpec>& jobs) const;

 private:
  bool sends_mail_;
  bool keeps_accounts_;
};

}  // namespace drover
