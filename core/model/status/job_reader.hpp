#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/model/job/job_spec.hpp"
#include "core/model/status/job_status.hpp"

namespace drover {

struct NodeRecord;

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

  /// The job's definition as it was at that revision. `present` is its current definition.
  [[nodiscard]] virtual JobDefinition as_of(JobDefinition present, uint32_t revision) const = 0;
  /// One page of a sweep's rows. It is empty if there is no such page.
  [[nodiscard]] virtual RowPage rows(JobNumber sweep, uint32_t page) const = 0;
  [[nodiscard]] virtual std::vector<NodeRecord> nodes() const = 0;
  /// The epoch in which the store was last restored, so that commits from earlier epochs may be
  /// missing. It is zero if that has never happened.
  [[nodiscard]] virtual Epoch restored_in() const = 0;

  /// Jobs under this name up to the returned number belonged to an earlier user of the name, who
  /// has been retired. It is zero if there was no such user.
  [[nodiscard]] virtual JobNumber last_retired_job(const std::string& user) const = 0;

  /// Returns the status of any job, array or member, including an untouched member.
  [[nodiscard]] std::optional<JobStatus> status(const JobId& job) const;
};

/// Reads the rows of one sweep, and keeps the page that it read last.
class RowReader {
 public:
  RowReader(const JobReader& reader, JobNumber sweep) : reader_(&reader), sweep_(sweep) {}

  /// The reference lasts until the next call. The row is empty if the sweep has left the history.
  const SweepRow& at(MemberIndex member);

 private:
  const JobReader* reader_;
  JobNumber sweep_;
  std::optional<uint32_t> number_;
  RowPage page_;
};

}  // namespace drover
