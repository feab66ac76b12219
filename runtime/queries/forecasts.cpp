#include "runtime/queries/forecasts.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <span>
#include <utility>

#include "actors/job/job.hpp"
#include "actors/queue/feasibility.hpp"
#include "actors/system/recovery.hpp"
#include "core/base/limits.hpp"
#include "planner/explain/backfill_windows.hpp"
#include "planner/explain/diagnosis.hpp"
#include "planner/explain/ranking.hpp"
#include "planner/pass/planner_state.hpp"

namespace drover {
namespace {

Result<> check_queue_choices(const JobSpec& spec) {
  if (spec.other_queues.size() >= limits::kQueuesPerJob) {
    return fail(Fault::over_limit, "a job may name at most {} queues", limits::kQueuesPerJob);
  }
  for (const std::string& queue : spec.queue_names()) {
    JobSpec there = spec;
    if (queue != spec.queue) {
      there.move_to(queue);
    }
    DROVER_CHECK(validate(there));
    DROVER_CHECK(check_has_cores(footprint_of(there.resources)));
    if (std::ranges::count(spec.queue_names(), queue) > 1) {
      return fail(Fault::invalid, "the job names a queue twice");
    }
  }
  return {};
}

}  // namespace

bool needs_sample(const Reader& snapshot) {
  StateCounts all;
  for (const auto& [queue, jobs] : snapshot.queue_counts()) {
    all += jobs;
  }
  return std::cmp_greater(all[State::queued], limits::kJobsReadInFull);
}

std::unique_ptr<Forecast> Forecaster::forecast(JobNumber wanted) const {
  // No server has epoch 0, so the ids of this planner's allocations cannot clash with those of the
  // running jobs.
  Planner planner = planner_with_history(*reader_, policy_, Epoch{0}, now_);
  for (const NodeRecord& node : reader_->nodes()) {
    planner.update({node.as_planned()}, now_);
  }
  std::vector<JobNumber> jobs =
      reader_->jobs_in(*sample_ ? kStatesOnNodes : kStatesOnNodes | StateSet{State::queued});
  jobs.push_back(wanted);
  auto made = std::make_unique<Forecast>(std::move(planner), now_);
  std::ranges::sort(jobs);
  std::vector<JobNumber> sampled;
  for (const SampledJob& one : *sample_ ? (*sample_)->jobs : std::span<const SampledJob>()) {
    // The job may have started since the sample was taken.
    if (one.demand && !std::ranges::binary_search(jobs, one.job)) {
      made->add_queued(*one.demand, {}, one.weight);
    } else {
      sampled.push_back(one.job);
    }
  }
  jobs.insert(jobs.end(), sampled.begin(), sampled.end());
  std::ranges::sort(jobs);
  jobs.erase(std::ranges::unique(jobs).begin(), jobs.end());
  reader_->for_each_live_job(jobs, [&](const JobDefinition& job, const JobStatus& status) {
    const Demand demand = demand_of(job, status);
    made->add_queued(demand, status);
    reader_->for_each_attempt(job.number, status,
                              [&](const JobId& /*id*/, const JobStatus& attempt) {
                                made->add_running(demand, attempt, job.spec.extended_limit());
                              });
  });
  return made;
}

FairshareTree Forecaster::describe_shares() const {
  FairshareTree tree = find_fairshare_tree(forecast()->planner());
  std::set<std::string_view> used;
  for (const FairshareBranch& branch : tree.branches) {
    used.insert(branch.kind == Credential::account ? std::string_view(branch.name) : "");
  }
  for (const Section& section : policy_.sections) {
    if (section.kind == Credential::account && section.name != kEveryOther &&
        !used.contains(section.name)) {
      tree.unused_accounts.push_back({.kind = section.kind,
                                      .name = section.name,
                                      .due = section.job_policy.share.value_or(ShareTarget{})});
    }
  }
  return tree;
}

Budgets Forecaster::describe_budgets() const {
  // Only the jobs that run have anything set aside, so an empty sample will do.
  const std::optional<QueueSample> no_jobs(std::in_place);
  const std::unique_ptr<Forecast> present = Forecaster(*reader_, policy_, no_jobs, now_).forecast();
  std::map<std::string, BudgetCounter>& counters =
      present->planner().state().associations.budgets();
  for (const Section& section : policy_.sections) {
    if (section.job_policy.has_budget && section.name != kEveryOther) {
      counters.try_emplace(section.name);
    }
  }
  Budgets all{.now = now_};
  for (const auto& [account, counter] : counters) {
    if (policy_.has_budget(account)) {
      all.budgets.push_back({counter.budget, counter.set_aside});
      all.budgets.back().budget.account = account;
    }
  }
  return all;
}

BackfillWindows Forecaster::describe_backfill_windows(const Credentials& who) const {
  const std::unique_ptr<Forecast> present = forecast();
  present->begin({}, 0);
  return find_backfill_windows(present->planner(), who);
}

Result<ExpectedStart> Forecaster::forecast_job(JobDefinition job) const {
  // The job comes from a client, and the planner relies on what a queue would have checked.
  DROVER_CHECK(check_queue_choices(job.spec));
  job.number = JobNumber{value_of(reader_->meta().value_or(StoreMeta{}).last_job) + 1};
  Demand demand = demand_of(job, {});
  demand.starts = 1;
  demand.since = std::max(job.submitted, job.spec.start_after.value_or(Time{}));
  const std::unique_ptr<Forecast> future = forecast();
  future->add_arrival(demand);
  future->begin(job.number, 0);
  const auto [start, why_unknown, is_estimate] = future->run();
  const Forecast::PlannedStart& planned = future->watched_start();
  return ExpectedStart{start, std::string(why_unknown),
                       planned.other_queue.empty() ? job.spec.queue : planned.other_queue,
                       planned.allocation.shares};
}

Plan Forecaster::describe_plan(Duration horizon) const {
  constexpr size_t kMostRuns = 20'000;
  Plan plan;
  JobDefinition job;
  size_t room = kMostRuns;
  const auto add = [&](const JobId& id, const Allocation& allocation, Time start,
                       bool has_started) {
    if (room == 0) {
      plan.is_cut_short = true;
      return;
    }
    --room;
    if (job.number != id.number) {
      job = reader_->definition(id.number).value();
    }
    const auto& limit = allocation.time_limit;
    plan.runs.push_back({id, job.spec.name, job.owner, allocation.shares, start,
                         limit ? std::optional(start + *limit) : std::nullopt, has_started});
  };
  reader_->for_each_running([&](const JobId& id, const JobStatus& attempt) {
    if (!attempt.has_lent_cores()) {
      add(id, attempt.allocation.value(), attempt.started.value() + attempt.suspended_for, true);
    }
  });
  room = kMostRuns;
  const auto [starts, has_met_stand_in] = forecast()->starts_until(now_ + horizon, kMostRuns + 1);
  plan.is_cut_short = plan.is_cut_short || has_met_stand_in;
  for (const auto& [number, allocation, start, other_queue] : starts) {
    add({number}, allocation, start, false);
  }
  return plan;
}

}  // namespace drover
