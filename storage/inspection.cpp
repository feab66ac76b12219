#include "storage/inspection.hpp"

#include <map>

#include "core/model/status/job_references.hpp"
#include "storage/reader.hpp"

namespace drover {
namespace {

using keys::Key;
using keys::Table;

template <class Record>
uint64_t read_table(const View& view, Table table) {
  uint64_t records = 0;
  for (Cursor cursor = view.scan(Key(table)); cursor.valid(); cursor.next(), ++records) {
    from_record<Record>(cursor.value());
  }
  return records;
}

void read_other_tables(const Reader& reader) {
  const View& view = reader.view();
  read_table<Event>(view, Table::events);
  read_table<StepRecord>(view, Table::steps);
  read_table<Notice>(view, Table::notices);
  read_table<AuditEntry>(view, Table::audit_entries);
  read_table<MetricsSample>(view, Table::metrics_samples);
  read_table<WebToken>(view, Table::tokens);
  read_table<NodeRecord>(view, Table::nodes);
  read_table<Budget>(view, Table::budgets);
  read_table<LedgerEntry>(view, Table::ledger);
  read_table<std::string>(view, Table::receipts);
  read_table<JobNumber>(view, Table::imports);
  read_table<JobNumber>(view, Table::member_numbers);
  read_table<JobStatus>(view, Table::earlier_attempts);
  read_table<JobDefinition>(view, Table::earlier_definitions);
  read_table<DailyUsage>(view, Table::daily_usage);
  read_table<UserRecord>(view, Table::users);
  read_table<KnownAccount>(view, Table::known_accounts);
  read_table<CampaignRecord>(view, Table::campaigns);
  std::ignore = std::tuple(reader.usage_history(), reader.bookings(), reader.overrides());
}

void expect(bool is_right, JobNumber job, std::string_view otherwise) {
  if (!is_right) {
    throw StoreDamaged(fmt::format("job {} {}", value_of(job), otherwise));
  }
}

void check_parts(const Reader& reader, const JobDefinition& job, const JobStatus& status,
                 bool is_migrated) {
  const bool ended = has_ended(status.state);
  const auto has_entry = [&](Key prefix) { return reader.view().get(prefix.add(job.number)); };
  expect(has_entry(keys::of_user(job.owner, ended)) &&
             (!is_migrated || (has_entry(keys::named(job.spec.name)) &&
                               has_entry(keys::in_state(status.state, job.spec.queue)))),
         job.number, "is missing from an index");
  if (status.array) {
    StateCounts members;
    for (const auto which : {JobReader::Members::live, JobReader::Members::ended}) {
      reader.for_each_member(job.number, which, 0, [&](MemberIndex, const JobStatus& member) {
        ++members[member.state];
        return true;
      });
    }
    expect(members == status.array->touched, job.number, "lacks some of its members");
    expect(has_all_rows(reader, job), job.number, "lacks some of its rows");
  }
  for (const Digest& digest : ended ? std::vector<Digest>{} : references_of(job.spec).attachments) {
    expect(reader.attachment(job.owner, digest).has_value(), job.number,
           "has lost its script or environment");
  }
}

StoreSummary check_and_count(const Reader& reader) {
  const View& view = reader.view();
  const std::optional<StoreMeta> meta = reader.meta();
  if (!meta) {
    throw StoreDamaged("the cluster's own record is missing");
  }
  const StoreSummary found{*meta, read_table<JobStatus>(view, Table::live_jobs),
                           read_table<JobStatus>(view, Table::ended_jobs)};
  read_other_tables(reader);
  uint64_t definitions = 0;
  std::map<std::string, int64_t> live_by_queue;
  for (Cursor cursor = view.scan(Key(Table::definitions)); cursor.valid(); cursor.next()) {
    const auto job = from_record<JobDefinition>(cursor.value());
    const std::optional<JobStatus> status = reader.record({job.number});
    expect(status.has_value(), job.number, "has no state");
    check_parts(reader, job, *status, meta->format == kStoreFormat);
    live_by_queue[job.spec.queue] += status->state_counts().live();
    ++definitions;
  }
  if (definitions != found.live_jobs + found.ended_jobs) {
    throw StoreDamaged(fmt::format("it has {} jobs' definitions, and {} jobs' states", definitions,
                                   found.live_jobs + found.ended_jobs));
  }
  for (const auto& [queue, jobs] : reader.queue_counts()) {
    if (jobs.live() != live_by_queue[queue]) {
      throw StoreDamaged(fmt::format("queue {} should have {} live jobs, and has {}", queue,
                                     jobs.live(), live_by_queue[queue]));
    }
  }
  return found;
}

}  // namespace

bool has_all_rows(const Reader& reader, const JobDefinition& job) {
  const uint32_t pages =
      job.spec.sweep ? RowPage::page_of(job.spec.array.value().indexes.ranges.back().last) + 1 : 0;
  for (uint32_t page = 0; page < pages; ++page) {
    if (reader.rows(job.number, page).rows.empty()) {
      return false;
    }
  }
  return true;
}

Result<StoreSummary> inspect(const std::filesystem::path& folder) try {
  DROVER_TRY(const Store store, Store::open(folder, Store::Access::read_only));
  DROVER_CHECK(store.verify_checksums());
  return check_and_count(Reader(store.latest()));
} catch (const StoreDamaged& damage) {
  return fail(Fault::system, "{}", damage.what());
}

}  // namespace drover
