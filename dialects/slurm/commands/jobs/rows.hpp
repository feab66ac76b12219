#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/connection/client.hpp"
#include "core/model/status/dependency_status.hpp"
#include "dialects/slurm/commands/jobs/filter.hpp"
#include "dialects/slurm/commands/jobs/forecasts.hpp"
#include "dialects/slurm/commands/listing/formats.hpp"

// Fetches jobs, with what else a listing needs to know about them.

namespace drover::frontend::slurm {

/// What all the rows of a listing share.
struct RowContext {
  Client* client = nullptr;
  Forecasts* forecasts = nullptr;
  Units units;
  Time now;
  /// The jobs that the rows at hand depend on. This needs RowQuery::needs_parents.
  std::map<JobId, JobStatus> parents;
};

/// One row of a listing: a job, an array's member, or all the members of an array that wait in the
/// same state.
struct Row {
  const JobView* job = nullptr;
  const RowContext* context = nullptr;
  std::string members;  ///< The indexes, as in "3" or "5-9%2". Empty for a plain job.
  bool is_group = false;
  bool is_throttled = false;  ///< Its array runs as many members as it may.
  // The remaining fields are filled only if the RowQuery asks for them.
  WaitReason wait;
  std::span<const StepView> steps;  ///< Those of all its attempts.
  std::span<const EarlierAttempt> earlier_attempts;

  [[nodiscard]] std::string id() const;
  /// A member's own number if it has one, and otherwise the id.
  [[nodiscard]] std::string raw_id() const;
  [[nodiscard]] const JobSpec& spec() const { return job->definition.spec; }
  [[nodiscard]] const JobStatus& status() const { return job->status; }
  [[nodiscard]] const std::string& cluster() const { return context->client->server_name(); }
  [[nodiscard]] Duration run_time() const {
    return status().run_time(context->now).value_or(Duration(0));
  }
  [[nodiscard]] std::optional<Duration> time_limit() const { return status().time_limit(spec()); }
  /// When nothing but a lack of room kept it from starting, or will. It may not be known yet.
  [[nodiscard]] std::optional<Time> eligible() const;
};

struct RowQuery {
  JobFilter filter;
  std::optional<Time> ended_since;  ///< This and `adds_recent` are as in ListJobs.
  bool adds_recent = false;
  StateSet states = kAllStates;  ///< Jobs in other states need not be read.
  bool groups_members = true;
  bool needs_reasons = false;
  bool needs_parents = false;
  bool needs_steps = false;
  bool needs_earlier_attempts = false;
  bool insists_on_forecasts = false;
  Units units;

  [[nodiscard]] StateSet wanted_states() const { return states & filter.query().states; }
};

/// Calls `visit` with each row that the filter admits. Returns the ids in the filter that the
/// server does not know.
Result<std::vector<JobId>> visit_rows(Client& client, const RowQuery& query,
                                      const std::function<void(const Row&)>& visit);

}  // namespace drover::frontend::slurm
