#pragma once

#include <optional>

#include "actors/job/job.hpp"
#include "planner/planner.hpp"

// What the job's and the planner's actors do around their classes, with no CAF in it.
namespace drover {

/// Loads its job at the first message, and offers to rest whenever the job is not active.
class JobActor {
 public:
  JobActor(JobNumber number, const JobReader& reader) : number_(number), reader_(&reader) {}

  void handle(const JobMessage& message, Time now, Outbox& out);

 private:
  JobNumber number_;
  const JobReader* reader_;
  std::optional<Job> job_;
  uint64_t handled_ = 0;
};

/// Plans once for each burst of events.
class PlannerActor {
 public:
  explicit PlannerActor(Planner planner) : planner_(std::move(planner)) {}

  void handle(const PlannerMessage& message, Time now, Outbox& out);

 private:
  void plan(Time now, Outbox& out);
  void force_start(const ForcedStart& forced, Time now, Outbox& out);
  void import_past_jobs(const UsageImport& imported, Time now, Outbox& out);
  Result<> book(const Reserve& request, Time now);

  Planner planner_;
  bool is_pass_coming_ = false;
  bool has_news_to_save_ = false;
  Time next_tick_ = kNever;
};

}  // namespace drover
