#pragma once

#include <utility>

#include "core/protocol/messages/outbox.hpp"
#include "planner/elastic/power_manager.hpp"
#include "planner/planner.hpp"

namespace drover {

/// Feeds messages to the Planner, and turns its decisions into messages to jobs. It runs one pass
/// for each burst of events, however long the burst is.
class PlannerActor {
 public:
  explicit PlannerActor(Planner planner);

  void handle(const PlannerMessage& message, Time now, Outbox& out);

 private:
  void plan(Time now, Outbox& out);
  void force_start(const ForcedStart& forced, Time now, Outbox& out);
  void import_past_jobs(const UsageImport& imported, Time now, Outbox& out);
  Result<> change_reservations(const Reserve& request, Time now);

  Planner planner_;
  PowerManager power_;
  bool is_pass_coming_ = false;
  bool has_history_to_save_ = false;
  Time next_tick_ = kNever;
};

}  // namespace drover
