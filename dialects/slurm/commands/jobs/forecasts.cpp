#include "dialects/slurm/commands/jobs/forecasts.hpp"

#include <chrono>
#include <utility>

namespace drover::frontend::slurm {

template <class Answer>
Answer Forecasts::fetch(const Request& request) {
  Result<Answer> answer = client_->call<Answer>(request);
  if (!answer) {
    outcome_ = tl::unexpected(answer.error());
    return {};
  }
  return std::move(*answer);
}

bool Forecasts::is_affordable() {
  if (!is_affordable_) {
    uint64_t queued = 0;
    for (const QueueView& queue : fetch<ClusterView>(DescribeCluster{}).queues) {
      queued += static_cast<uint64_t>(queue.jobs[State::queued]);
    }
    is_affordable_ = queued <= kMostQueued;
  }
  return *is_affordable_;
}

const PlannedRun* Forecasts::planned_run(JobNumber job) {
  if (!is_affordable()) {
    return nullptr;
  }
  constexpr Duration kHorizon = std::chrono::days(30);
  if (!runs_) {
    runs_.emplace();
    for (const PlannedRun& run : fetch<Plan>(DescribePlan{kHorizon}).runs) {
      if (const JobNumber number = run.job.number; !run.has_started) {
        runs_->try_emplace(number, run);
      }
    }
  }
  const auto found = runs_->find(job);
  return found == runs_->end() ? nullptr : &found->second;
}

std::optional<double> Forecasts::priority(JobNumber job) {
  if (!is_affordable()) {
    return std::nullopt;
  }
  if (!priorities_) {
    priorities_.emplace();
    for (const RankedJob& ranked : fetch<Ranking>(ListRanking{}).jobs) {
      double& points = (*priorities_)[ranked.job];
      for (const PriorityPart& part : ranked.priority) {
        points += part.points;
      }
    }
  }
  const auto found = priorities_->find(job);
  return found == priorities_->end() ? std::nullopt : std::optional(found->second);
}

}  // namespace drover::frontend::slurm
