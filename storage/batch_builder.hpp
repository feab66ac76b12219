#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "core/protocol/notice.hpp"
#include "storage/audit_series.hpp"
#include "storage/reader.hpp"
#include "storage/usage_sums.hpp"

namespace drover {

/// Turns changes into the records and index entries of the next batch. It also owns the store's
/// counters, and knows which shared records the live jobs still need.
class BatchBuilder {
 public:
  BatchBuilder(StoreMeta meta, const std::vector<QueueCounts>& queue_counts);

  /// Counts a live job as a user of its attachments and its parents. Recovery calls this for each.
  void retain(const std::string& owner, const JobReferences& references);
  /// Whether a live job depends on this one, which must then stay in the history.
  [[nodiscard]] bool is_parent(JobNumber job) const { return children_.contains(job); }

  /// Whether a live job uses the attachment with this key.
  [[nodiscard]] bool is_in_use(const std::string& attachment) const {
    return users_by_attachment_key_.contains(attachment);
  }
  /// Lets an attachment expire with the jobs that ended up to then, unless another job uses it.
  void let_expire(const keys::Key& attachment, Time ended);
  /// Notes that expiry has skipped a parent's entry. The end of its last child makes expiry go back
  /// to it.
  void note_skipped_parent(JobNumber parent, std::string_view entry) {
    skipped_parents_[parent] = entry;
  }

  /// Where expiry is to resume in this table. All keys before it have been erased or skipped, and a
  /// scan from the start would have to step over each of them until RocksDB had compacted them
  /// away.
  std::string& bookmark(keys::Table table) { return bookmarks_[table]; }

  /// The number that next_job_number() would give out.
  [[nodiscard]] JobNumber peek_job_number(JobNumber least) const;
  JobNumber next_job_number(JobNumber least);
  /// Reserves this many job numbers, and returns the first.
  JobNumber take_numbers(uint64_t count);
  /// Makes sure that no later job gets this number, or a lower one.
  void skip_past(JobNumber job) { meta_.last_job = std::max(meta_.last_job, job); }
  [[nodiscard]] uint64_t next_event() const { return meta_.last_event + 1; }
  /// Records the number that a job from another scheduler has here.
  void add_import(JobNumber origin, JobNumber job);
  /// Call this before adding the jobs that use the attachment.
  void add(const std::string& owner, const Attachment& attachment);
  void add(const JobDefinition& definition, const JobStatus& status);
  /// Each page is an encoded RowPage.
  void add_rows(JobNumber sweep, const std::vector<std::string>& pages);
  /// Adds a job with the status that it has reached, which may be an end. It writes no event.
  void restore(const JobDefinition& definition, const JobStatus& status);
  void add(const Commit& commit);
  void add(const EarlierAttempt& attempt);
  void add(const StepReport& report);
  void add(const Credentials& who, const Charge& charge) { charges_.add(who, charge, false); }
  /// Adds imported jobs to the daily sums. A job is skipped unless it ended after all that earlier
  /// imports added, so that a log can be imported twice.
  void add(const std::vector<PastJob>& jobs);
  void add(const UserRecord& user);
  /// A record that asks for no mail is erased.
  void add(const CampaignRecord& campaign);
  void add(const KnownAccount& account);
  void add(const Receipt& receipt, Time now);
  /// Adds only the receipt's entry for the audit log, if it has one.
  void add_audit_entry(const Receipt& receipt, Time now);
  void add(const NodeRecord& node);
  void add(const Event& event);
  /// Adds the entries by which the job is found by its name, its queue and its states.
  void index(const JobDefinition& job, const JobStatus& status);
  void add(const UsageHistory& usage_history);
  void add(const std::vector<Reservation>& bookings);
  void add(const std::vector<Override>& overrides);
  /// Gives the notice its number.
  void add(Notice notice);
  void add(const NoticesHandled& handled);
  void add(const TokenChange& change);
  void add(AuditEntry audit_entry, Time now);
  void add(const Budget& budget);
  void add(const LedgerEntry& entry);
  /// Records the counts of jobs for the dashboard's charts, if a job has changed in this batch.
  void add_metrics_sample(Time now);
  void resume_metrics(const MetricsSample& last) { last_sample_ = last; }
  /// Adds the charges of this batch to the daily sums, whose present values are read from `stored`.
  void add_daily_usage(const View& stored) { charges_.write(stored, batch_); }
  [[nodiscard]] bool has_charges() const { return !charges_.empty(); }
  void note_expiry(Time ended) { meta_.expired_until = std::max(meta_.expired_until, ended); }
  void note_migration(uint32_t format, std::string last_key);
  /// Recovery counts the busy cores afresh, because a repair can drop jobs.
  void set_busy_cores(int64_t cores) { meta_.activity.busy_cores = cores; }

  [[nodiscard]] Batch& batch() { return batch_; }
  /// Returns all that was added since the last call, with the counters as they now stand.
  Batch close_batch();

 private:
  void add(const StatusChange& change, const Commit& commit);
  void add(const Redefinition& change, const StateCounts& jobs);
  void update_state_index(const Commit& commit);
  void release(const std::string& owner, const JobReferences& references);
  void reopen(const Commit& commit);
  StateCounts& counts_of(const std::string& queue);
  void add_for_expiry(const keys::Key& entry, std::string_view value = {});
  /// Moves the bookmark of the entry's table back, if expiry has already passed the entry.
  void rewind_to(const std::string& entry);

  StoreMeta meta_;
  Batch batch_;
  DailyCharges charges_;
  AuditSeries audit_series_;
  MetricsSample last_sample_;
  Time latest_end_;
  std::map<std::string, StateCounts> queue_counts_;
  std::set<std::string> changed_queues_;
  std::unordered_map<std::string, size_t> users_by_attachment_key_;
  std::unordered_map<JobNumber, size_t> children_;
  std::unordered_map<JobNumber, std::string> skipped_parents_;
  std::map<keys::Table, std::string> bookmarks_;
};

}  // namespace drover
