#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/model/status/job_status.hpp"

namespace drover {

/// Read access to what has been committed. Safe to use from any thread.
class JobReader {
 public:
  enum class Members : uint8_t { live, ended };
  /// Returns false to stop.
  using MemberVisitor = std::function<bool(MemberIndex, JobStatus)>;

  virtual ~JobReader() = default;

  [[nodiscard]] virtual std::optional<JobDefinition> definition(JobNumber job) const = 0;
  /// Nothing for an untouched member, which has no record.
  [[nodiscard]] virtual std::optional<JobStatus> record(const JobId& job) const = 0;
  virtual void for_each_member(JobNumber array, Members which, MemberIndex from,
                               const MemberVisitor& visit) const = 0;
  [[nodiscard]] virtual std::optional<std::string> attachment(const std::string& owner,
                                                              const Digest& digest) const = 0;

  /// The start before which the store may have lost commits. Zero if it never has.
  [[nodiscard]] virtual Epoch restored_in() const = 0;

  /// Zero unless an earlier holder of this name has been retired.
  [[nodiscard]] virtual JobNumber last_retired_job(const std::string& user) const = 0;

  /// The status of any job, array or member, untouched ones included.
  [[nodiscard]] std::optional<JobStatus> status(const JobId& job) const;
};

}  // namespace drover
