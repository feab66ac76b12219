#include "actors/journal/journal_actor.hpp"

#include <variant>

#include "actors/journal/job_registrar.hpp"
#include "actors/journal/notice_rules.hpp"

namespace drover {

void JournalActor::handle(JournalMessage message, Time now, Outbox& out) {
  if (journal_.has_failed()) {
    return;
  }
  if (std::holds_alternative<Flush>(message)) {
    // A retry that ends, or a worker that is done, brings another Flush.
    is_flush_coming_ = false;
    if (!retry_ && !journal_.is_writing()) {
      journal_.flush(now, out);
    }
    return;
  }
  const auto* submission = std::get_if<Submission>(&message);
  if (retry_ &&
      (std::holds_alternative<Tick>(message) || std::holds_alternative<RetryOrder>(message) ||
       std::holds_alternative<BudgetCommand>(message) ||
       (submission != nullptr && submission->submit.provenance))) {
    held_back_.push_back(std::move(message));
    return;
  }
  dispatch(std::move(message), now, out);
  for (; !retry_ && !held_back_.empty() && !journal_.has_failed(); held_back_.pop_front()) {
    dispatch(std::move(held_back_.front()), now, out);
  }
  if (!retry_) {
    journal_.flush_if_full(now, out);
  }
  if (!std::exchange(is_flush_coming_, true)) {
    out.to_journal(Flush{}, kAtOnce);
  }
}

void JournalActor::dispatch(JournalMessage message, Time now, Outbox& out) {
  BatchBuilder& builder = journal_.builder();
  DeferredMessages& after_sync = journal_.after_sync();
  std::visit(
      Overloaded{
          [&](Submission& submission) {
            JobRegistrar(journal_, quotas_, campaigns_, policy_, now)
                .accept(std::move(submission), out);
          },
          [&](Commit& commit) { add(std::move(commit), now); },
          [&](const NoticesHandled& handled) { builder.add(handled); },
          [&](AuditEntry& entry) { builder.add(std::move(entry), now); },
          [&](const UsageHistory& history) { builder.add(history); },
          [&](Policy& policy) { policy_ = std::move(policy); },
          [&](AgentDelivery& delivery) { after_sync.to_gateway.emplace_back(std::move(delivery)); },
          [&](DeliveryWanted& wanted) { after_sync.to_gateway.emplace_back(std::move(wanted)); },
          [&](const Passivate& request) { after_sync.passivations.push_back(request); },
          [](const Flush& /*flush*/) {},
          [&](PoolOrder& order) { after_sync.to_gateway.emplace_back(std::move(order)); },
          [&](const BudgetCommand& command) { change_budget(command, now, out); },
          // The planner need not wait for the sync, since any start that follows is committed
          // later.
          [&](const FundsWanted& /*wanted*/) {
            out.to_planner(Funds{bank_.take_changed(), true}, kAtOnce);
          },
          [&](RetryOrder& order) {
            retry_ = OpenRetry::begin(std::move(order), journal_, quotas_, policy_, now, out);
          },
          [&](const RetryDone& done) {
            if (retry_.value().on_done(done, journal_, now)) {
              retry_.reset();
            }
          },
          [&](const Tick& tick) { journal_.on_tick(tick, now, out); },
          [&](const StepReport& report) { builder.add(report); },
          [&](NodeCommit& commit) { journal_.add(std::move(commit), now); },
          [&](UserCommit& commit) { journal_.add(std::move(commit), now); },
          [&](TokenCommit& commit) { journal_.add(std::move(commit), now); },
          [&](ImportCommit& commit) { journal_.add(std::move(commit), now); },
          [&](OverridesCommit& commit) { journal_.add(std::move(commit), now); },
          [&](ReservationsCommit& commit) { journal_.add(std::move(commit), now); },
          [&](Receipt& receipt) { journal_.add(std::move(receipt), now); }},
      message);
}

void JournalActor::change_budget(const BudgetCommand& command, Time now, Outbox& out) {
  const Caller& caller = command.caller;
  Result<LedgerPage> done = std::visit(
      Overloaded{[&](const Refund& refund) {
                   journal_.flush_and_wait(now, out);
                   return bank_.refund(refund, journal_.reader().ledger_of(refund.job), caller,
                                       now);
                 },
                 [&](const auto& request) { return bank_.carry_out(request, caller, now); }},
      command.request);
  bank_.save(journal_.builder());
  journal_.add(Receipt{caller, pack(done ? Response(*done) : Response(done.error()))}, now);
  out.to_planner(Funds{bank_.take_changed()}, kAtOnce);
}

void JournalActor::add(Commit commit, Time now) {
  bank_.charge(commit, policy_, now);
  bank_.save(journal_.builder());
  quotas_.count(commit);
  journal_.add(commit, now);
  std::optional<Notice> campaign_end = campaigns_.on_commit(commit, now, journal_.builder());
  for (Notice& notice : NoticeRules(policy_).for_commit(std::move(commit), now)) {
    journal_.add(std::move(notice));
  }
  if (campaign_end && policy_.sends_mail) {
    journal_.add(std::move(*campaign_end));
  }
}

}  // namespace drover
