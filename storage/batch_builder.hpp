#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "core/protocol/notice.hpp"
#include "storage/reader.hpp"
#include "storage/usage_sums.hpp"

namespace drover {

/// Turns changes into records and index entries, and owns the store's counters and shared content.
class BatchBuilder {
 public:
  BatchBuilder(StoreMeta meta, const std::vector<QueueCounts>& queue_counts);

  /// Counts what a live job keeps alive. Recovery calls this for each.
  void retain(const std::string& owner, const JobReferences& references);
  /// Whether a live job depends on this one, which must then stay in history.
  [[nodiscard]] bool is_parent(JobNumber job) const { return children_.contains(job); }

  /// Notes that the sweep has passed over a parent's entry, which its last child's end brings back.
  void note_skipped_parent(JobNumber parent, std::string_view entry) {
    skipped_parents_[parent] = entry;
  }

  /// All keys of this table that come before it have been erased or spared. A scan from the table's
  /// start would have to step over each of those until RocksDB had compacted them away.
  std::string& bookmark(keys::Table table) { return bookmarks_[table]; }

  JobNumber next_job_number(JobNumber least);
  /// Sets so many numbers aside, and returns the first.
  JobNumber take_numbers(uint64_t count);
  /// Makes sure that no later job gets this number, or a lower one.
  void skip_past(JobNumber job) { meta_.last_job = std::max(meta_.last_job, job); }
  [[nodiscard]] uint64_t next_event() const { return meta_.last_event + 1; }
  void add_import(JobNumber origin, JobNumber job);
  /// Call before adding the jobs that use it.
  void add(const std::string& owner, const Attachment& attachment);
  void add(const JobDefinition& definition, const JobStatus& status);
  /// With the status that it has reached, which may be an end, and with no event.
  void restore(const JobDefinition& definition, const JobStatus& status);
  void add(const Commit& commit);
  void add(const EarlierAttempt& attempt);
  void add(const Credentials& who, const Charge& charge) { charges_.add(who, charge, false); }
  /// Passes over those that ended no later than the last that was ever added.
  void add(const std::vector<PastJob>& jobs);
  void add(const UserRecord& user);
  void add(const KnownAccount& account);
  void add(const Receipt& receipt, Time now);
  void add(const NodeRecord& node);
  void add(const Event& event);
  void add(const UsageHistory& usage_history);
  void add(const std::vector<Reservation>& bookings);
  void add(const std::vector<Override>& overrides);
  /// Gives it its number.
  void add(Notice notice);
  void add(const NoticesHandled& handled);
  void add(const TokenChange& change);
  void add(AuditEntry audit_entry, Time now);
  /// Notes the cluster's state, if a job has changed in this batch.
  void add_metrics_sample(Time now);
  /// Adds the charges so far to the daily sums that `stored` has.
  void add_daily_usage(const View& stored) { charges_.write(stored, batch_); }
  void note_expiry(Time ended) { meta_.expired_until = std::max(meta_.expired_until, ended); }
  void note_migration(uint32_t format, std::string last_key);
  /// Recovery counts them afresh, since a repair can drop jobs.
  void set_busy_cores(int64_t cores) { meta_.activity.busy_cores = cores; }

  [[nodiscard]] Batch& batch() { return batch_; }
  /// All that was added since the last call, with the counters as they now stand.
  Batch close_batch();

 private:
  void add(const StatusChange& change, const Commit& commit);
  void add(const Redefinition& change, const StateCounts& jobs);
  void release(const std::string& owner, const JobReferences& references);
  StateCounts& counts_of(const std::string& queue);
  void add_for_expiry(const keys::Key& entry, std::string_view value = {});
  void rewind_to(const std::string& entry);

  StoreMeta meta_;
  Batch batch_;
  DailyCharges charges_;
  std::map<std::string, StateCounts> queue_counts_;
  std::set<std::string> changed_queues_;
  std::unordered_map<std::string, size_t> users_by_attachment_key_;
  std::unordered_map<JobNumber, size_t> children_;
  std::unordered_map<JobNumber, std::string> skipped_parents_;
  std::map<keys::Table, std::string> bookmarks_;
};

}  // namespace drover
