#pragma once

#include <map>
#include <set>
#include <string>

#include "core/model/node/placement.hpp"
#include "core/protocol/outbox.hpp"

namespace drover {

/// Owns admission to one queue: it fills in defaults, and refuses what is over a limit or could
/// never run.
class Queue {
 public:
  Queue(const std::string& name, Policy policy);

  /// Counts a user's live jobs, as they arrive or are recovered.
  void count(const std::string& user, int64_t jobs);
  void add_node(const NodeRecord& node);

  void handle(QueueMessage message, Outbox& out);

 private:
  void on_submission(Submission submission, Outbox& out);
  void on_revision(JobAlteration revision, Outbox& out);
  Result<> admit(Submission& submission);
  Result<> admit(JobAlteration& revision) const;
  void adopt(Policy policy);
  [[nodiscard]] Result<> check_rules(const Credentials& who, const Footprint& job) const;
  [[nodiscard]] Result<> check_known(const Footprint& job) const;
  [[nodiscard]] Result<> check_could_run(const Footprint& job) const;
  [[nodiscard]] Result<> check_room(const std::string& user, int64_t jobs) const;

  Policy policy_;
  QueueConfig config_;
  int64_t jobs_ = 0;
  std::map<std::string, int64_t> jobs_by_user_;
  FitChecker fit_checker_{{}};  ///< Every node, whether it is up, down or only expected, and empty.
  std::set<std::string> joined_;
};

/// Says which job of a submission `error` is about, unless there is only one.
tl::unexpected<Error> fail_for_job(const Submit& submit, const JobSpec& job, const Error& error);

/// Refuses a submission, and takes it off the counts of the queues that it has passed.
void refuse_submission(const Submission& submission, const Error& error, Outbox& out);

}  // namespace drover
