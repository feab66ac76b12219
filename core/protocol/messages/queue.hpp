// The messages to a queue.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/protocol/messages/common.hpp"

namespace drover {

/// New jobs. The message visits each queue in `route` in turn, and then the journal.
struct Submission {
  Caller caller;
  Submit submit;
  std::vector<std::string> route;
  uint32_t queues_passed = 0;
  bool is_trial = false;  ///< It comes from a CheckSubmission, so nothing is counted or stored.
  DROVER_FIELDS(caller, submit, route, queues_passed, is_trial)
};

/// This many of a user's jobs have left the queue: they ended, were moved, or were refused after
/// the queue had counted them. A negative number counts jobs that were moved in.
struct JobsLeft {
  std::string user;
  int64_t jobs = 0;
  DROVER_FIELDS(user, jobs)
};

/// An alteration, with the job as it would be afterwards. The message visits the job's queue if
/// that must check the change, and then the job.
struct JobAlteration {
  Caller caller;
  Alteration change;
  JobDefinition job;  ///< Its `revision` is the one that the change was applied to.
  int64_t live_jobs = 0;
  DROVER_FIELDS(caller, change, job, live_jobs)
};

/// A job or member that is to run again, with the request that it then has.
struct Revival {
  std::optional<MemberIndex> index;
  OwnRequest request;
  DROVER_FIELDS(index, request)
};

/// What a retry does to one job or array.
struct JobRetry {
  JobNumber job{};
  std::vector<Revival> revivals;
  bool takes_untouched = false;  ///< The members that were cancelled untouched come back too.
  bool holds = false;
  std::string user;  ///< Who asked for it.
  DROVER_FIELDS(job, revivals, takes_untouched, holds, user)
};

/// A whole retry. The message visits each queue in `route`, which checks that it has room, and then
/// the journal. That sends each job its part, and keeps its batch open until all have answered.
struct RetryOrder {
  struct Part {
    JobRetry retry;
    Credentials who;
    int64_t jobs = 0;
    std::vector<Digest> attachments;
    DROVER_FIELDS(retry, who, jobs, attachments)
  };

  Caller caller;
  std::vector<Part> parts;
  std::vector<std::string> route;
  DROVER_FIELDS(caller, parts, route)
};

using QueueMessage =
    std::variant<Submission, JobAlteration, JobsLeft, NodeRecord, Policy, RetryOrder>;

}  // namespace drover
