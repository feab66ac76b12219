#pragma once

#include <cstdint>
#include <map>

#include "core/base/error.hpp"
#include "core/model/policy/policy.hpp"
#include "core/protocol/messages.hpp"

namespace drover {

/// Counts the jobs that wait in each name, over all queues, and holds submissions to the hard
/// limits on them.
class Quotas {
 public:
  explicit Quotas(Policy policy) : policy_(std::move(policy)) {}

  void adopt(Policy policy) { policy_ = std::move(policy); }
  [[nodiscard]] const Policy& policy() const { return policy_; }
  /// `change` is a new job's census, or a change to it.
  void count(const Credentials& who, const StateCounts& change);
  [[nodiscard]] Result<> check(const Submission& submission) const;

 private:
  using Counts = std::map<Credentials, int64_t>;

  Policy policy_;
  Counts waiting_;
};

}  // namespace drover
