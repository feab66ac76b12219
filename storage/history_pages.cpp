#include "storage/history_pages.hpp"

#include <algorithm>

namespace drover {
namespace {

using keys::Key;
using keys::Table;

constexpr size_t kEventsPerPage = 2000;

Cursor first_after(const Reader& reader, Table table, uint64_t number) {
  Cursor cursor = reader.view().cursor(Key(table));
  if (cursor.advance_to(Key(table).add(number))) {
    cursor.next();
  }
  return cursor;
}

}  // namespace

EventPage read_events(const Reader& reader, uint64_t after,
                      const std::optional<std::string>& owner) {
  Cursor cursor = first_after(reader, Table::events, after);
  const uint64_t start = cursor.valid() ? keys::last_number(cursor.key()) - 1
                                        : reader.meta().value_or(StoreMeta{}).last_event;
  EventPage page{.start = start, .end = start};
  JobDefinition job;
  for (; cursor.valid() && keys::last_number(cursor.key()) == page.end + 1 &&
         page.end - start < kEventsPerPage;
       cursor.next()) {
    ++page.end;
    auto event = from_record<Event>(cursor.value());
    if (event.job.number != job.number) {
      job = reader.definition(event.job.number).value_or(JobDefinition{event.job.number});
    }
    if (owner.value_or(job.owner) == job.owner) {
      page.rows.push_back({page.end, std::move(event), job.spec.name, job.owner, job.spec.queue});
    }
  }
  return page;
}

AuditPage read_audit_log(const Reader& reader, uint64_t after) {
  constexpr size_t kEntriesPerPage = 200;
  AuditPage page;
  for (Cursor cursor = first_after(reader, Table::audit_entries, after);
       cursor.valid() && page.audit_entries.size() < kEntriesPerPage; cursor.next()) {
    page.audit_entries.push_back(from_record<AuditEntry>(cursor.value()));
  }
  return page;
}

namespace {

MetricsSample sample_at(Cursor& cursor, Time time) {
  cursor.seek_back(Key(Table::metrics_samples).add(time).bytes());
  return cursor.valid() ? from_record<MetricsSample>(cursor.value()) : MetricsSample{};
}

/// Returns the totals at `until`, with the peaks of the time since `since`.
MetricsSample sum_up(Cursor& cursor, Time since, Time until) {
  MetricsSample result = sample_at(cursor, until);
  int64_t cores = 0;
  int64_t queued = 0;
  for (MetricsSample one = result;;) {
    cores = std::max(cores, one.activity.busy_cores);
    queued = std::max(queued, one.jobs[State::queued]);
    if (one.time <= since) {
      break;
    }
    const bool is_long = one.start_of_long_interval() >= since;
    cores = std::max(cores, is_long ? one.cores.long_peak : one.cores.peak);
    queued = std::max(queued, is_long ? one.queued.long_peak : one.queued.peak);
    one = sample_at(cursor, is_long ? one.start_of_long_interval() : one.time - kMetricsInterval);
  }
  result.cores.peak = cores;
  result.queued.peak = queued;
  return result;
}

}  // namespace

MetricsSample sample_at(const Reader& reader, Time time) {
  Cursor cursor = reader.view().cursor(Key(Table::metrics_samples));
  return sample_at(cursor, time);
}

MetricsHistory read_metrics(const Reader& reader, const ReadMetrics& query, Time now) {
  MetricsHistory result;
  const Duration even = query.period / std::max(query.steps, 1U);
  // The samples lie on a fixed grid, so that a chart's points keep their values as time goes on.
  const Duration step = std::max(even - even % kMetricsInterval, kMetricsInterval);
  const Time latest = now - Duration(1) - (now - Duration(1)).time_since_epoch() % step;
  Cursor cursor = reader.view().cursor(Key(Table::metrics_samples));
  const auto add = [&](MetricsSample sample, Time moment) {
    if (sample.changed) {
      sample.advance(moment);
    }
    sample.time = moment;
    result.metrics_samples.push_back(sample);
  };
  for (auto back = std::min<int64_t>(query.steps, query.period / step); back-- > 0;) {
    const Time moment = latest - back * step;
    add(sum_up(cursor, moment - step, moment), moment);
  }
  MetricsSample present = sum_up(cursor, latest, now + kMetricsInterval);
  present.activity = reader.meta().value_or(StoreMeta{}).activity;
  present.jobs = {};
  for (const QueueCounts& state_counts : reader.queue_counts()) {
    present.jobs += state_counts.jobs;
  }
  add(present, now);
  return result;
}

}  // namespace drover
