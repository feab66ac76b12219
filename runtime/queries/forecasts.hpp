#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "core/model/policy/policy_views.hpp"
#include "planner/explain/forecast.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Answers queries with a private planner, built from a snapshot, so that they never delay the real
/// one.
class Forecaster {
 public:
  /// With no sample, it reads every queued job. The snapshot and the sample must outlive it.
  Forecaster(const Reader& snapshot, Policy policy, const std::optional<QueueSample>& sample,
             Time now)
      : reader_(&snapshot), policy_(std::move(policy)), sample_(&sample), now_(now) {}

  /// The job `wanted` is in the forecast even if it is not in the sample.
  [[nodiscard]] std::unique_ptr<Forecast> forecast(JobNumber wanted = {}) const;
  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] bool is_estimate() const { return *sample_ && !(*sample_)->is_whole_queue; }

  [[nodiscard]] FairshareTree describe_shares() const;
  [[nodiscard]] Budgets describe_budgets() const;
  [[nodiscard]] BackfillWindows describe_backfill_windows(const Credentials& who) const;
  /// When and where the job would start if it were submitted now.
  [[nodiscard]] Result<ExpectedStart> forecast_job(JobDefinition job) const;
  /// What runs, and what would start within `horizon` if every job used all its time.
  [[nodiscard]] Plan describe_plan(Duration horizon) const;

 private:
  const Reader* reader_;
  Policy policy_;
  const std::optional<QueueSample>* sample_;
  Time now_;
};

/// Whether so many jobs are queued that a forecast should ask the planner for a sample of them.
bool needs_sample(const Reader& snapshot);

}  // namespace drover
