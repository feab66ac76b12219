#include "storage/expiry.hpp"

#include <algorithm>

namespace drover {
namespace {

using keys::Key;
using keys::Table;

/// Launches wait behind a sweep, so each is kept short.
constexpr Bytes kSweepSize = kibibytes(512);
/// Lets what falls due close together share one sweep.
constexpr Duration kSlack = std::chrono::seconds(1);

class Sweep {
 public:
  Sweep(const Reader& reader, Ledger& ledger, Time now)
      : reader_(&reader), ledger_(&ledger), batch_(&ledger.batch()), now_(now) {}

  [[nodiscard]] Time next() const { return is_full() ? now_ : next_; }

  void jobs(Duration lifetime) {
    // The scribe reads a job's definition when it comes to its notice.
    Time unnoted = kNever;
    reader_->for_each_notice(0, [&](const Notice& oldest) {
      unnoted = oldest.status.ended.value_or(oldest.time);
      return false;
    });
    for (Cursor cursor = scan(Table::by_end);
         cursor.valid() && keys::leading_time(cursor.key()) < unnoted &&
         is_due(keys::leading_time(cursor.key()) + lifetime);
         cursor.next()) {
      const JobNumber job{keys::last_number(cursor.key())};
      // A parent is looked at again in the sweep that its last child's end brings about.
      if (!ledger_->is_parent(job) && erase_job(job)) {
        batch_->erase(cursor.key());
      }
    }
  }

  void events(Duration lifetime) {
    for (Cursor cursor = scan(Table::events);
         cursor.valid() && is_due(from_record<Event>(cursor.value()).time + lifetime);
         cursor.next()) {
      batch_->erase(cursor.key());
    }
  }

  void receipts(Time not_before) {
    for (Cursor cursor = scan(Table::receipts_by_age);
         cursor.valid() &&
         is_due(std::max(keys::leading_time(cursor.key()) + kReceiptLifetime, not_before));
         cursor.next()) {
      batch_->erase(from_record<std::string>(cursor.value()));
      batch_->erase(cursor.key());
    }
  }

 private:
  [[nodiscard]] Cursor scan(Table table) const { return reader_->view().scan(Key(table)); }
  [[nodiscard]] bool is_full() const { return batch_->size() >= kSweepSize; }

  bool is_due(Time due) {
    if (due > now_) {
      next_ = std::min(next_, due + kSlack);
    }
    return due <= now_ && !is_full();
  }

  bool erase_job(JobNumber job) {
    const auto definition = reader_->definition(job);
    const auto status = reader_->record({job});
    if (definition && status) {
      batch_->erase(keys::definition(job));
      batch_->erase(keys::status({job}, true));
      batch_->erase(keys::of_user(definition->owner, true).add(job));
      batch_->erase(keys::in_queue(definition->spec.queue, true).add(job));
      batch_->erase(keys::in_state(status->state).add(job));
      if (!status->array) {
        return true;
      }
    }
    // The array is gone first, so nobody sees it half erased if its members take several sweeps.
    Cursor member = reader_->view().scan(keys::members(job, true));
    for (; member.valid() && !is_full(); member.next()) {
      batch_->erase(member.key());
    }
    return !member.valid();
  }

  const Reader* reader_;
  Ledger* ledger_;
  Batch* batch_;
  Time now_;
  Time next_ = kNever;
};

}  // namespace

Time expire(const Reader& reader, Ledger& ledger, const Retention& retention, Time now) {
  Sweep sweep(reader, ledger, now);
  sweep.jobs(retention.history);
  sweep.events(retention.history);
  sweep.receipts(retention.server_started + kReceiptReprieve);
  return sweep.next();
}

}  // namespace drover
