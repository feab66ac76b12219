#include "actors/planner/planner_actor.hpp"

#include <algorithm>
#include <chrono>
#include <string>
#include <variant>
#include <vector>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "planner/explain/wait_reasons.hpp"
#include "planner/pass/planner_state.hpp"

namespace drover {

PlannerActor::PlannerActor(Planner planner) : planner_(std::move(planner)) {
  planner_.allow_launching_ahead();
  for (const NodeRecord& node : planner_.state().cluster.nodes()) {
    power_.on_node(node);
  }
}

void PlannerActor::handle(const PlannerMessage& message, Time now, Outbox& out) {
  if (std::holds_alternative<PassDue>(message)) {
    plan(now, out);
    return;
  }
  if (const auto* asked = std::get_if<WaitReasonsQuery>(&message)) {
    out.answer(asked->request, WaitReasons{find_wait_reasons(planner_, asked->query.jobs)});
    return;
  }
  if (const auto* wanted = std::get_if<SampleWanted>(&message)) {
    out.to_gateway(ClientRequest{
        wanted->request.caller, wanted->request.request,
        wanted->is_of_blocked_jobs ? planner_.list_blocked() : planner_.sample_queue()});
    return;
  }
  std::visit(
      Overloaded{
          [&](const Demands& batch) {
            for (const Demand& demand : batch.demands) {
              planner_.set_demand(demand, now);
            }
          },
          [&](const Release& release) {
            planner_.release(release, now);
            has_history_to_save_ = true;
          },
          [&](const Suspended& suspended) {
            planner_.on_suspended(suspended.allocation, now);
            has_history_to_save_ = true;
          },
          [&](const NodeAvailability& availability) {
            planner_.update(availability, now);
            power_.on_node(availability.node);
          },
          [&](const Funds& funds) { planner_.set_funds(funds, now); },
          [&](const ReservationCommand& command) {
            const Result<> changed = change_reservations(command.request, now);
            const Response response =
                changed ? Response(Reservations{{command.view}}) : Response(changed.error());
            out.to_journal(
                ReservationsCommit{planner_.bookings(), {command.caller, pack(response)}}, kAtOnce);
          },
          [&](const Policy& policy) { planner_.reconfigure(policy, planner_.bookings(), now); },
          [&](const AlterationCommitted& altered) { out.to_job(altered.job, altered); },
          [&](const TimeLimitChange& change) { planner_.retime(change, now); },
          [&](const ForcedStart& forced) { force_start(forced, now, out); },
          [&](const UsageImport& imported) { import_past_jobs(imported, now, out); },
          [&](const Tick& tick) { next_tick_ = tick.due == next_tick_ ? kNever : next_tick_; },
          [](const WaitReasonsQuery& /*asked*/) {}, [](const SampleWanted& /*wanted*/) {},
          [](const PassDue& /*due*/) {}},
      message);
  if (std::holds_alternative<Policy>(message) ||
      std::holds_alternative<ReservationCommand>(message)) {
    for (const JobNumber job : planner_.jobs_in_chains()) {
      out.to_job(job, RecallLaunches{});
    }
  }
  if (!std::exchange(is_pass_coming_, true)) {
    out.to_planner(PassDue{}, kAtOnce);
  }
}

void PlannerActor::plan(Time now, Outbox& out) {
  is_pass_coming_ = false;
  Decisions decisions = planner_.plan(now);
  for (Decisions::Start& start : decisions.starts) {
    out.to_job(start.job,
               Offer{std::move(start.allocation), std::nullopt, std::move(start.other_queue),
                     planner_.policy().launch_ahead.value_or(Duration{})});
  }
  for (Decisions::Order& order : decisions.orders) {
    out.to_job(order.job, Preempt{order.allocation, std::move(order.preemption)});
  }
  // Only ends and suspensions are saved. Recovery works out the effect of a start from the job, and
  // saving it would delay the launch.
  if (std::exchange(has_history_to_save_, false)) {
    out.to_journal(planner_.take_history(), kAtOnce);
  }
  if (planner_.begin_settling()) {
    out.to_journal(FundsWanted{}, kAtOnce);
  }
  const PowerManager::Orders power = power_.decide(planner_.state(), now);
  for (const auto& [node, command] : power.commands) {
    out.to_node(node, command, kAtOnce);
  }
  decisions.wake = std::min(decisions.wake, power.next);
  // Timers do not follow changes of the wall clock, so a long wait is made of several short ones.
  constexpr Duration kLongestSleep = std::chrono::minutes(5);
  if (const Time due = std::min(decisions.wake, now + kLongestSleep);
      decisions.wake != kNever && due < next_tick_) {
    next_tick_ = due;
    out.to_planner(Tick{due}, std::max(due - now, Duration(1)));
  }
}

void PlannerActor::force_start(const ForcedStart& forced, Time now, Outbox& out) {
  const auto& [command, demand] = forced;
  if (Result<Allocation> allocation = planner_.force_start(demand, command.control.text, now)) {
    out.to_job(demand.job, Offer{std::move(*allocation), command});
  } else {
    out.answer(command.caller.request, allocation.error());
  }
}

void PlannerActor::import_past_jobs(const UsageImport& imported, Time now, Outbox& out) {
  const uint64_t jobs = planner_.import_past_jobs(imported.request.jobs, now);
  out.to_journal(ImportCommit{planner_.take_history(),
                              imported.request.jobs,
                              {imported.caller, pack(Response(PastJobsImported{jobs}))}},
                 kAtOnce);
  planner_.reconfigure(planner_.policy(), planner_.bookings(), now);
}

Result<> PlannerActor::change_reservations(const Reserve& request, Time now) {
  const std::string& name = request.reservation.name;
  std::vector<Reservation> reservations = planner_.bookings();
  std::erase_if(reservations, [&](const Reservation& one) { return one.end <= now; });
  const auto same_name = std::ranges::find(reservations, name, &Reservation::name);
  if (request.removes && same_name == reservations.end()) {
    return fail(Fault::unknown_name, "there is no reservation {}; 'drover reservations' lists them",
                quote(name));
  }
  if (!request.removes && same_name != reservations.end()) {
    return fail(Fault::conflict,
                "there is a reservation {0} already; choose another name, or run 'drover unreserve "
                "{0}' first",
                name);
  }
  if (!request.removes && reservations.size() >= limits::kReservations) {
    return fail(Fault::over_limit, "there may be at most {} reservations; remove one",
                limits::kReservations);
  }
  request.removes ? static_cast<void>(reservations.erase(same_name))
                  : reservations.push_back(request.reservation);
  planner_.reconfigure(planner_.policy(), std::move(reservations), now);
  return {};
}

}  // namespace drover
