#include "storage/restoration.hpp"

#include <algorithm>

#include "storage/batch_builder.hpp"

namespace drover {
namespace {

using namespace std::chrono;

/// The gap in the numbers of events and notices. Users never type those, so it can be wide.
constexpr uint64_t kRecordGap = 1'000'000'000;
/// The gap in epochs, which is used only if the clock is wrong. With a good clock it would put the
/// epoch ahead of the time, and so ahead of the epoch of a later restoration.
constexpr int64_t kEpochGap = 1000;

}  // namespace

StoreMeta skip_lost_numbers(StoreMeta meta, uint64_t job_gap, Time now) {
  // The epoch is taken from the clock, so that a second restoration of the same backup gets a later
  // one than the first. An allocation's id has 24 bits for the epoch, which is enough until 2057.
  constexpr int64_t kLatest = (1 << 24) - 100'000;
  const int64_t by_clock = std::min(floor<minutes>(now - sys_days(2026y / 1 / 1)).count(), kLatest);
  meta.restored_in = meta.epoch =
      static_cast<Epoch>(std::max(value_of(meta.epoch) + (by_clock > 0 ? 1 : kEpochGap), by_clock));
  meta.last_job = JobNumber{value_of(meta.last_job) + job_gap};
  meta.last_event += kRecordGap;
  meta.last_notice += kRecordGap;
  return meta;
}

void clear_incarnations(JobStatus& attempt) {
  Allocation& allocation = attempt.ahead ? attempt.ahead->allocation : attempt.allocation.value();
  for (NodeShare& share : allocation.shares) {
    share.incarnation = {};
  }
}

Result<StoreMeta> prepare_restored(Store& store, const RestoreOrder& order, Time now) {
  const Reader reader(store.latest());
  StoreMeta meta = reader.meta().value();
  std::vector<Override> overrides = reader.overrides();
  std::erase_if(overrides, [](const Override& old) { return old.key.front() == kRestoredKey; });
  for (const auto& [key, value] :
       {std::pair("backup", whole_seconds(order.backup.time_since_epoch())),
        {"last_job", value_of(meta.last_job)}}) {
    overrides.push_back({{std::string(kRestoredKey), key}, std::to_string(value), order.user, now});
  }
  if (const std::optional<StoreMeta>& later = order.replaced) {
    meta.epoch = std::max(meta.epoch, later->epoch);
    meta.last_job = std::max(meta.last_job, later->last_job);
    meta.last_event = std::max(meta.last_event, later->last_event);
    meta.last_notice = std::max(meta.last_notice, later->last_notice);
  }
  meta = skip_lost_numbers(meta, order.job_gap, now);

  BatchBuilder builder(meta, reader.queue_counts());
  builder.add(overrides);
  for (const UserRecord& user : order.users) {
    builder.add(user);
  }
  // All tokens go, because some may have been revoked after the backup.
  builder.add(TokenChange{.removed = reader.tokens(std::nullopt)});
  builder.add(AuditEntry{order.user, order.host, "restore a backup"}, now);
  const auto detach = [&](const JobId& id, JobStatus attempt) {
    clear_incarnations(attempt);
    builder.batch().put(keys::status(id, false), to_record(attempt));
  };
  reader.for_each_live_job([&](const JobDefinition& job, const JobStatus& status) {
    reader.for_each_attempt(job.number, status, detach);
    reader.for_each_launched_ahead(job.number, status, detach);
  });
  return store.commit(builder.close_batch()).map([&] { return meta; });
}

}  // namespace drover
