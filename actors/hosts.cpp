#include "actors/hosts.hpp"

namespace drover {

void JobHost::handle(const JobMessage& message, Time now, Outbox& out) {
  if (!job_) {
    job_ = Job::load(*archive_, number_);
  }
  job_ ? job_->handle(message, now, out) : Job::handle_unknown(message, out);
  ++handled_;
  if (!job_ || !job_->is_active()) {
    out.to_journal(Rest{number_, handled_}, kAtOnce);
  }
}

void PlannerHost::handle(const PlannerMessage& message, Time now, Outbox& out) {
  if (std::holds_alternative<Pass>(message)) {
    is_pass_coming_ = false;
    for (Planner::Start& start : planner_.plan(now)) {
      out.to_job(start.job, Offer{std::move(start.allocation)});
    }
    return;
  }
  if (const auto* batch = std::get_if<Demands>(&message)) {
    for (const Demand& demand : batch->demands) {
      planner_.want(demand);
    }
  } else if (const auto* release = std::get_if<Release>(&message)) {
    planner_.release(*release);
  } else {
    planner_.update(std::get<NodeAvailability>(message));
  }
  if (!std::exchange(is_pass_coming_, true)) {
    out.to_planner(Pass{});
  }
}

}  // namespace drover
