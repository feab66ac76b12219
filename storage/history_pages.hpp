#pragma once

#include "storage/reader.hpp"

/// Reads the cluster's past, a page at a time.
namespace drover {

/// With an `owner`, only that user's jobs have rows.
EventPage read_events(const Reader& reader, uint64_t after,
                      const std::optional<std::string>& owner);
AuditPage read_audit_log(const Reader& reader, uint64_t after);
/// The last is of `now`.
MetricsHistory read_metrics(const Reader& reader, const ReadMetrics& query, Time now);

}  // namespace drover
