#pragma once

#include <map>
#include <string>

#include "actors/queue/feasibility.hpp"
#include "core/protocol/messages/outbox.hpp"

namespace drover {

/// Owns admission to one queue: it fills in defaults, and refuses what is over a limit or could
/// never run.
class Queue {
 public:
  Queue(const std::string& name, Policy policy);

  /// Adds to a user's count of live jobs. Recovery calls this for the jobs that it finds.
  void count(const std::string& user, int64_t jobs);
  /// Learns of a node or of a change to it, in order to tell which jobs could ever run.
  void add_node(const NodeRecord& node);

  void handle(QueueMessage message, Outbox& out);

 private:
  void on_submission(Submission submission, Outbox& out);
  void on_alteration(JobAlteration alteration, Outbox& out);
  void on_retry(RetryOrder order, Outbox& out) const;
  Result<> admit(Submission& submission);
  Result<> admit(JobAlteration& alteration) const;
  void adopt(Policy policy);
  [[nodiscard]] Result<> check_room(const std::string& user, int64_t jobs) const;

  Policy policy_;
  QueueConfig config_;
  int64_t jobs_ = 0;
  std::map<std::string, int64_t> jobs_by_user_;
  Feasibility feasibility_{policy_};
};

/// Adds to `error` which job of the submission it is about, unless there is only one.
tl::unexpected<Error> fail_for_job(const Submit& submit, const JobSpec& job, const Error& error);
tl::unexpected<Error> fail_for_job(const Submit& submit, size_t position, std::string_view name,
                                   const Error& error);

/// Refuses a submission, and takes it off the counts of the queues that it has passed.
void refuse_submission(const Submission& submission, const Error& error, Outbox& out);

}  // namespace drover
