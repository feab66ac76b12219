#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/common/access.hpp"
#include "core/model/common/web_token.hpp"
#include "core/model/history/metrics.hpp"

/// The requests and responses by which people watch and keep a cluster.
namespace drover {

/// Answered by an EventPage.
struct ReadEvents {
  uint64_t after = 0;
  DROVER_FIELDS(after)
};

struct EventRow {
  uint64_t number = 0;
  Event event;
  std::string name;  ///< These three are empty if the job has left the history.
  std::string user;
  std::string queue;
  DROVER_FIELDS(number, event, name, user, queue)
};

/// Covers every number above `start`, up to `end`. If `start` is not the number that was asked
/// for, the events in between are not in the store.
struct EventPage {
  uint64_t start = 0;
  uint64_t end = 0;
  std::vector<EventRow> rows;  ///< Those that the caller may see.
  DROVER_FIELDS(start, end, rows)
};

/// Answered by Deeds.
struct ReadAuditLog {
  uint64_t after = 0;
  DROVER_FIELDS(after)
};

/// A page of the audit log, which is empty at its end.
struct AuditPage {
  std::vector<AuditEntry> audit_entries;
  DROVER_FIELDS(audit_entries)
};

/// Answered by Pulses: the cluster now, and at `steps` even moments over the `period` before.
struct ReadMetrics {
  Duration period{};
  uint32_t steps = 0;
  DROVER_FIELDS(period, steps)
};

struct MetricsHistory {
  std::vector<MetricsSample> metrics_samples;
  DROVER_FIELDS(metrics_samples)
};

/// Answered by a Plan.
struct DescribePlan {
  Duration horizon{};
  DROVER_FIELDS(horizon)
};

/// A job's time on its nodes, if it uses all of its limit.
struct PlannedRun {
  JobId job;
  std::string name;  ///< Where the job is hidden from the caller, these three are empty.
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

/// Has the server put a copy of its store in its folder, for a backup. Answered by Done.
struct TakeSnapshot {};

/// Answered by WebTokens, with that one.
struct IssueToken {
  WebToken token;
  Duration lifetime{};  ///< Of one for the API. The others' are fixed.
  DROVER_FIELDS(token, lifetime)
};

/// Answered by WebTokens, with those that it revoked.
struct RevokeTokens {
  std::optional<std::string> user;  ///< Absent: the caller.
  std::optional<std::string> name;  ///< Absent: all of that user's.
  DROVER_FIELDS(user, name)
};

/// Answered by WebTokens.
struct ListTokens {
  bool is_for_everyone = false;
  DROVER_FIELDS(is_for_everyone)
};

struct WebTokens {
  std::vector<WebToken> tokens;
  DROVER_FIELDS(tokens)
};

/// Answered by a CallerView.
struct DescribeCaller {};

struct CallerView {
  std::string user;
  std::string host;
  Authority authority = Authority::user;
  std::optional<WebToken> token;
  std::optional<std::string> web_url;  ///< Of the dashboard, if there is one.
  DROVER_FIELDS(user, host, authority, token, web_url)
};

}  // namespace drover
