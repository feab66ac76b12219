#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/model/job/job_spec.hpp"
#include "core/model/status/job_status.hpp"

namespace drover {

/// Reads the jobs that have been committed to the store. Any thread may use it.
class JobReader {
 public:
  enum class Members : uint8_t { live, ended };
  /// Returns false to stop.
  using MemberVisitor = std::function<bool(MemberIndex, JobStatus)>;

  virtual ~JobReader() = default;

  [[nodiscard]] virtual std::optional<JobDefinition> definition(JobNumber job) const = 0;
  /// Returns the stored status. An untouched member has none; use status() for those.
  [[nodiscard]] virtual std::optional<JobStatus> record(const JobId& job) const = 0;
  virtual void for_each_member(JobNumber array, Members which, MemberIndex from,
                               const MemberVisitor& visit) const = 0;
  [[nodiscard]] virtual std::optional<std::string> attachment(const std::string& owner,
                                                              const Digest& digest) const = 0;

  /// The epoch in which the store was last restored, so that commits from earlier epochs may be
  /// missing. It is zero if that has never happened.
  [[nodiscard]] virtual Epoch restored_in() const = 0;

  /// Jobs under this name up to the returned number belonged to an earlier user of the name, who
  /// has been retired. It is zero if there was no such user.
  [[nodiscard]] virtual JobNumber last_retired_job(const std::string& user) const = 0;

  /// Returns the status of any job, array or member, including an untouched member.
  [[nodiscard]] std::optional<JobStatus> status(const JobId& job) const;
};

}  // namespace drover
