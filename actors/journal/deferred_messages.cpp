#include "actors/journal/deferred_messages.hpp"

#include <utility>

namespace drover {

void DeferredMessages::send(Outbox& out) && {
  if (!demands.demands.empty()) {
    out.to_planner(std::move(demands), kAtOnce);
  }
  for (const JobNumber job : altered) {
    out.to_planner(AlterationCommitted{job}, kAtOnce);
  }
  for (const NewStartTime& start_time : start_times) {
    out.to_dependency_tracker(start_time, kAtOnce);
  }
  if (has_notices) {
    out.wake_scribe();
  }
  for (const GatewayMessage& message : to_gateway) {
    out.to_gateway(message);
  }
  JobsEnded ended;
  for (const Event& event : committed.events) {
    if (has_ended(event.state)) {
      ended.jobs.push_back(event.job);
    }
  }
  if (!ended.jobs.empty()) {
    out.to_gateway(std::move(ended));
  }
  if (!waiting.jobs.empty()) {
    out.to_dependency_tracker(std::move(waiting), kAtOnce);
  }
  if (!committed.events.empty()) {
    out.to_dependency_tracker(std::move(committed), kAtOnce);
  }
  if (!revived.jobs.empty()) {
    out.to_dependency_tracker(std::move(revived), kAtOnce);
  }
  for (const Passivate& request : passivations) {
    out.passivate(request);
  }
}

}  // namespace drover
