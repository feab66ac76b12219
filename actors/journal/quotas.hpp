#pragma once

#include <cstdint>
#include <map>

#include "core/base/error.hpp"
#include "core/model/policy/policy.hpp"
#include "core/protocol/messages/messages.hpp"

namespace drover {

/// Counts the jobs that wait under each set of credentials, over all queues, and refuses a
/// submission that would take a user, group or account past its hard limit on queued jobs.
class Quotas {
 public:
  using Counts = std::map<Credentials, int64_t>;

  /// `change` is the state counts of a new job, or a change to a job's counts.
  void count(const Credentials& who, const StateCounts& change);
  /// Follows the changes of state in a commit, and an alteration that gives the job other
  /// credentials.
  void count(const Commit& commit);
  [[nodiscard]] Result<> check(const Submission& submission, const Policy& policy) const;
  [[nodiscard]] Result<> check(const Counts& coming, const Policy& policy) const;

 private:
  Counts waiting_;
};

}  // namespace drover
