#include "storage/migration.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "core/model/status/array_summary.hpp"
#include "os/files.hpp"
#include "storage/batch_builder.hpp"
#include "storage/reader.hpp"

namespace drover {
namespace {

using keys::Key;
using keys::Table;

/// These are in the order of their keys, so that one key says how far a migration has come.
constexpr std::array kMigratedTables = {Table::events, Table::ended_jobs, Table::live_jobs,
                                        Table::ended_members, Table::live_members};

/// Visits the events and statuses that come after `key`, until `visit` returns false.
void for_each_record_after(const View& view, const std::string& key,
                           const std::function<bool(const Cursor&)>& visit) {
  for (const Table table : kMigratedTables) {
    Cursor cursor = view.cursor(Key(table));
    for (cursor.seek(std::max(Key(table).bytes(), key + '\0')); cursor.valid(); cursor.next()) {
      if (!visit(cursor)) {
        return;
      }
    }
  }
}

/// Takes one batch of records from format 1 to format 2.
class FromFormat1 {
 public:
  FromFormat1(const Reader& reader, BatchBuilder& builder) : reader_(&reader), builder_(&builder) {}

  void add(std::string_view key, std::string_view record) {
    if (static_cast<Table>(key.front()) == Table::events) {
      builder_->batch().put(
          keys::events_of(from_record<Event>(record).job).add(keys::last_number(key)));
      return;
    }
    const JobId id = keys::job_of(key);
    auto status = from_record<JobStatus>(record);
    if (!load(id, status)) {
      return;  // This is a member of an array that is half erased by expiry.
    }
    if (!id.index) {
      replace_index_entries(status);
    }
    const bool has_new_holds = separate_holds(status);
    const bool is_unneeded = status.outcome.reason == Reason::dependency &&
                             status.outcome.detail.ends_with("and it succeeded");
    if (is_unneeded) {
      status.outcome.skip = SkipCause::unneeded;
    }
    if (has_new_holds || is_unneeded) {
      builder_->batch().put(key, to_record(status));
    }
    charge(id, status);
    if (id.index && has_ended(status.state)) {
      ArrayTally& tally = job_status_.array.value();
      const std::tuple before(tally.unneeded, tally.halting, tally.keeping_files);
      count_end(status, tally);
      if (before != std::tuple(tally.unneeded, tally.halting, tally.keeping_files)) {
        builder_->batch().put(keys::status({id.number}, has_ended(job_status_.state)),
                              to_record(job_status_));
      }
    }
  }

 private:
  bool load(const JobId& id, const JobStatus& status) {
    if (id.number == job_.number) {
      return true;
    }
    auto job = reader_->definition(id.number);
    auto job_status = id.index ? reader_->record({id.number}) : status;
    if (!job || !job_status) {
      return false;
    }
    job_ = std::move(*job);
    job_status_ = std::move(*job_status);

    return true;
  }

  void replace_index_entries(const JobStatus& status) {
    Batch& batch = builder_->batch();
    batch.erase(Key(Table::old_by_queue)
                    .add(job_.spec.queue)
                    .add(has_ended(status.state) ? "H" : "L")
                    .add(job_.number));
    batch.erase(Key(Table::old_by_state).add(to_string(status.state)).add(job_.number));
    builder_->index(job_, status);
  }

  /// Format 1 had a single hold, which counted as the operator's if an operator had ever set it.
  /// The user is known to have a hold as well only if the job was submitted on hold and has never
  /// been released. Returns whether the status has changed.
  bool separate_holds(JobStatus& status) const {
    if (!status.is_held_by_operator) {
      return false;
    }
    status.is_held_by_user = job_.spec.hold && !job_status_.queued_since && status.attempts == 0 &&
                             reader_->imported(job_.number) != job_.number;
    return true;
  }

  void charge(const JobId& id, const JobStatus& status) {
    const Credentials who = job_.spec.credentials(job_.owner);
    const Time eligible = job_status_.queued_since.value_or(job_.submitted);
    if (has_ended(status.state) && status.ended) {
      builder_->add(who, charge_of(status, eligible, *status.ended));
    }
    if (status.earlier_run_time > Duration(0) && status.allocation) {
      // Format 1 kept only the total run time of earlier attempts. That becomes one attempt with
      // the number 0, which ends where the latest attempt starts.
      const Time end =
          status.started.value_or(status.ended.value_or(job_.submitted + status.earlier_run_time));
      const EarlierAttempt sum{id,
                               {.allocation = status.allocation,
                                .started = end - status.earlier_run_time,
                                .ended = end}};
      builder_->add(sum);
      builder_->add(who, charge_of_earlier(sum.status));
    }
  }

  const Reader* reader_;
  BatchBuilder* builder_;
  JobDefinition job_;
  JobStatus job_status_;
};

}  // namespace

Result<> migrate(Store& store, const std::filesystem::path& folder,
                 const MigrationProgress& progress) {
  const Reader reader(store.latest());
  const std::optional<StoreMeta> meta = reader.meta();
  if (!meta || meta->format == kStoreFormat) {
    return {};
  }
  // This comes first, so that the earlier release refuses a store that is half migrated.
  DROVER_CHECK(os::replace_file(folder / "FORMAT", fmt::format("{}\n", kStoreFormat)));

  std::string last_key = meta->migrated_to;
  uint64_t total = 0;
  for_each_record_after(reader.view(), last_key, [&](const Cursor& /*at*/) { return ++total > 0; });
  progress(0, total);

  BatchBuilder builder(*meta, reader.queue_counts());
  for (uint64_t done = 0;;) {
    FromFormat1 step(reader, builder);
    uint64_t records = 0;
    for_each_record_after(reader.view(), std::string(last_key), [&](const Cursor& at) {
      // A batch stays within one table. Members update their array's record, which must be stored
      // in its new form by then.
      if (records == kMigrationBatch || (records > 0 && at.key().front() != last_key.front())) {
        return false;
      }
      step.add(last_key = at.key(), at.value());
      return ++records > 0;
    });
    done += records;
    const bool is_done = done == total;
    builder.note_migration(is_done ? kStoreFormat : meta->format, is_done ? "" : last_key);
    builder.add_daily_usage(reader.view());
    DROVER_CHECK(store.commit(builder.close_batch()));
    progress(done, total);
    if (is_done) {
      return {};
    }
  }
}

}  // namespace drover
