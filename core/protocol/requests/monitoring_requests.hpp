// The requests that read the cluster's events, audit log, metrics and plan, with their responses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/common/access.hpp"
#include "core/model/history/metrics.hpp"
#include "core/model/status/event.hpp"
#include "core/model/status/job_status.hpp"

namespace drover {

/// Reads the events of all jobs, starting after the event with this number.
struct ReadEvents {
  uint64_t after = 0;
  DROVER_FIELDS(after)
};

struct EventRow {
  uint64_t number = 0;
  Event event;
  std::string name;  ///< The name, user and queue are empty if the job has left the history.
  std::string user;
  std::string queue;
  DROVER_FIELDS(number, event, name, user, queue)
};

/// Covers every event number above `start`, up to and including `end`. If `start` is not the number
/// that was asked for, the events in between are no longer in the store.
struct EventPage {
  uint64_t start = 0;
  uint64_t end = 0;
  std::vector<EventRow> rows;  ///< Only the events that the caller may see.
  DROVER_FIELDS(start, end, rows)
};

/// Reads the audit log, starting after the entry with this number.
struct ReadAuditLog {
  uint64_t after = 0;
  DROVER_FIELDS(after)
};

/// A page of the audit log. An empty page marks the end.
struct AuditPage {
  std::vector<AuditEntry> audit_entries;
  DROVER_FIELDS(audit_entries)
};

/// Asks for the cluster's metrics now, and at `steps` evenly spaced moments over the past `period`.
struct ReadMetrics {
  Duration period{};
  uint32_t steps = 0;
  DROVER_FIELDS(period, steps)
};

struct MetricsHistory {
  std::vector<MetricsSample> metrics_samples;
  DROVER_FIELDS(metrics_samples)
};

/// Asks which jobs run, and which are planned to start within the horizon.
struct DescribePlan {
  Duration horizon{};
  DROVER_FIELDS(horizon)
};

/// The time that a job will have on its nodes, if it uses all of its time limit.
struct PlannedRun {
  JobId job;
  std::string name;  ///< The id, name and user are empty if the job is hidden from the caller.
  std::string user;
  std::vector<NodeShare> shares;
  Time start;
  std::optional<Time> end;
  bool has_started = false;
  DROVER_FIELDS(job, name, user, shares, start, end, has_started)
};

struct Plan {
  std::vector<PlannedRun> runs;
  bool is_cut_short = false;
  DROVER_FIELDS(runs, is_cut_short)
};

}  // namespace drover
