#pragma once

#include "storage/reader.hpp"

/// Reads the events, the audit log and the metrics, a page at a time.
namespace drover {

/// If there is an `owner`, the page has rows only for that user's jobs.
EventPage read_events(const Reader& reader, uint64_t after,
                      const std::optional<std::string>& owner);
AuditPage read_audit_log(const Reader& reader, uint64_t after);
/// Returns samples at even steps. The last one is the state at `now`.
MetricsHistory read_metrics(const Reader& reader, const ReadMetrics& query, Time now);

/// The latest sample of the metrics that is no later than `time`, or else an empty one.
MetricsSample sample_at(const Reader& reader, Time time);

}  // namespace drover
