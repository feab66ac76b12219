#include "storage/expiry.hpp"

#include <algorithm>
#include <type_traits>

namespace drover {
namespace {

using keys::Key;
using keys::Table;

/// Launches wait behind a pass, so each is kept short.
constexpr Bytes kPassSize = kibibytes(128);
constexpr Bytes kLargestPass = mebibytes(4);
/// The next pass is delayed by this much, so that records which expire close together share it.
constexpr Duration kSlack = std::chrono::seconds(1);
constexpr Duration kLeastAuditLifetime = std::chrono::days(366);

class ExpiryPass {
 public:
  ExpiryPass(const Reader& reader, BatchBuilder& builder, Time now, Bytes size)
      : reader_(&reader), builder_(&builder), batch_(&builder.batch()), now_(now), size_(size) {}

  [[nodiscard]] Time next() const { return is_full() ? now_ : next_; }

  void jobs(Duration lifetime) {
    // A job must stay until `drover-scribe` has handled its notices, since that needs its
    // definition.
    Time oldest_notice = kNever;
    if (const Cursor notices = resume(Table::notices); notices.valid()) {
      const auto oldest = from_record<Notice>(notices.value());
      oldest_notice = oldest.status.ended.value_or(oldest.time);
    }
    for (Cursor cursor = resume(Table::by_end);
         cursor.valid() && keys::leading_time(cursor.key()) < oldest_notice &&
         is_due(keys::leading_time(cursor.key()) + lifetime);
         cursor.next()) {
      const JobNumber job{keys::last_number(cursor.key())};
      builder_->bookmark(Table::by_end) = cursor.key();
      if (builder_->is_parent(job)) {
        builder_->note_skipped_parent(job, cursor.key());
      } else if (const auto status = reader_->record({job}); status && status->keeps_files()) {
        // `drover fetch` needs the record. When the files are collected, the pass comes back here.
      } else if (erase_job(job, status)) {
        batch_->erase(cursor.key());
      }
    }
  }

  template <class Record>
  void numbered(Table table, Duration lifetime) {
    for (Cursor cursor = resume(table); cursor.valid(); cursor.next()) {
      const auto record = from_record<Record>(cursor.value());
      if (!is_due(record.time + lifetime)) {
        return;
      }
      if constexpr (std::is_same_v<Record, Event>) {
        batch_->erase(keys::events_of(record.job).add(keys::last_number(cursor.key())));
      }
      erase(table, cursor);
    }
  }

  /// A sample is valid until the next one, so it is erased only when that one has expired.
  void metrics_samples(Duration lifetime) {
    for (Cursor cursor = resume(Table::metrics_samples); cursor.valid();) {
      std::string earlier(cursor.key());
      cursor.next();
      if (!cursor.valid() || !is_due(keys::leading_time(cursor.key()) + lifetime)) {
        return;
      }
      batch_->erase(builder_->bookmark(Table::metrics_samples) = std::move(earlier));
    }
  }

  /// An entry is out of date if a job has used its attachment since.
  void attachments(Duration lifetime) {
    constexpr size_t kStartOfKey = 1 + sizeof(uint64_t);
    for (Cursor cursor = resume(Table::attachments_by_age);
         cursor.valid() && is_due(keys::leading_time(cursor.key()) + lifetime); cursor.next()) {
      const std::string key(cursor.key().substr(kStartOfKey));
      const Key age = keys::age_of_attachment(key);
      if (const auto record = reader_->view().get(age);
          record && from_record<Time>(*record) <= keys::leading_time(cursor.key()) &&
          !builder_->is_in_use(key)) {
        batch_->erase(key);
        batch_->erase(age);
      }
      erase(Table::attachments_by_age, cursor);
    }
  }

  void receipts(Time not_before) {
    for (Cursor cursor = resume(Table::receipts_by_age);
         cursor.valid() &&
         is_due(std::max(keys::leading_time(cursor.key()) + kReceiptLifetime, not_before));
         cursor.next()) {
      batch_->erase(from_record<std::string>(cursor.value()));
      erase(Table::receipts_by_age, cursor);
    }
  }

 private:
  [[nodiscard]] Cursor resume(Table table) const {
    Cursor cursor = reader_->view().cursor(Key(table));
    cursor.seek(std::max(Key(table).bytes(), builder_->bookmark(table)));
    return cursor;
  }

  void erase(Table table, const Cursor& at) { batch_->erase(builder_->bookmark(table) = at.key()); }

  [[nodiscard]] bool is_full() const { return batch_->size() >= size_; }

  bool is_due(Time due) {
    if (due > now_) {
      next_ = std::min(next_, due + kSlack);
    }
    return due <= now_ && !is_full();
  }

  // Returns whether all of the job's records are erased.
  bool erase_job(JobNumber job, const std::optional<JobStatus>& status) {
    const auto definition = reader_->definition(job);
    if (definition && status) {
      batch_->erase(keys::definition(job));
      batch_->erase(keys::status({job}, true));
      batch_->erase(keys::of_user(definition->owner, true).add(job));
      batch_->erase(keys::named(definition->spec.name).add(job));
      if (const std::string& campaign = definition->spec.campaign; !campaign.empty()) {
        batch_->erase(keys::in_campaign(campaign).add(job));
      }
      const StateSet states = status->states();
      for (const State state : kStates) {
        if (states.contains(state)) {
          batch_->erase(keys::in_state(state, definition->spec.queue).add(job));
        }
      }
      if (const auto first = definition->first_member_number) {
        batch_->erase(Key(Table::member_numbers).add(*first));
      }
      builder_->note_expiry(status->ended.value());
      if (!status->array && definition->revision == 0 &&
          status->attempts == (status->started ? 1U : 0U)) {
        return erase_any_of(job, Table::steps) && erase_any_of(job, Table::skipped);
      }
    }
    // The job's own records go first, so nobody sees it half erased if the rest takes several
    // passes.
    return erase_all_of(job, Table::ended_members) && erase_all_of(job, Table::earlier_attempts) &&
           erase_all_of(job, Table::earlier_definitions) && erase_any_of(job, Table::rows) &&
           erase_any_of(job, Table::steps) && erase_any_of(job, Table::skipped);
  }

  /// For a table in which most jobs have nothing. They share one cursor, which costs less than one
  /// for each.
  bool erase_any_of(JobNumber job, Table table) {
    auto found = shared_cursors_.find(table);
    if (found == shared_cursors_.end()) {
      found = shared_cursors_.emplace(table, reader_->view().cursor(Key(table))).first;
    }
    Cursor& cursor = found->second;
    const std::string prefix = Key(table).add(job).bytes();
    cursor.seek(prefix);
    return !cursor.valid() || !cursor.key().starts_with(prefix) || erase_all_of(job, table);
  }

  bool erase_all_of(JobNumber job, Table table) {
    const Key prefix = Key(table).add(job);
    const std::string& bookmark_key = builder_->bookmark(table);
    Cursor cursor = reader_->view().cursor(prefix);
    for (cursor.seek(bookmark_key.starts_with(prefix.bytes()) ? bookmark_key : prefix.bytes());
         cursor.valid() && !is_full(); cursor.next()) {
      erase(table, cursor);
    }
    return !cursor.valid();
  }

  const Reader* reader_;
  BatchBuilder* builder_;
  Batch* batch_;
  Time now_;
  Bytes size_;
  Time next_ = kNever;
  std::map<Table, Cursor> shared_cursors_;
};

}  // namespace

Time expire(const Reader& reader, BatchBuilder& builder, const Retention& retention, Time now,
            Bytes arrivals) {
  // An erasure is a key with no value, so a quarter of the bytes that were written is enough.
  ExpiryPass pass(reader, builder, now, std::clamp({arrivals.count / 4}, kPassSize, kLargestPass));
  pass.jobs(retention.history);
  pass.attachments(retention.history);
  pass.numbered<Event>(Table::events, retention.history);
  pass.numbered<AuditEntry>(Table::audit_entries, std::max(retention.history, kLeastAuditLifetime));
  pass.metrics_samples(retention.history);
  pass.receipts(retention.server_started + kReceiptGraceAfterStart);
  return pass.next();
}

}  // namespace drover
