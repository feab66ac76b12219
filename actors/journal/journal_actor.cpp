#include "actors/journal/journal_actor.hpp"

#include <variant>

#include "actors/journal/job_registrar.hpp"
#include "actors/journal/notice_rules.hpp"

namespace drover {

void JournalActor::handle(JournalMessage message, Time now, Outbox& out) {
  if (journal_.has_failed()) {
    return;
  }
  const bool is_flush = std::holds_alternative<Flush>(message);
  BatchBuilder& builder = journal_.builder();
  DeferredMessages& after_sync = journal_.after_sync();
  std::visit(
      Overloaded{
          [&](Submission& submission) {
            JobRegistrar(journal_, quotas_, policy_, now).accept(std::move(submission), out);
          },
          [&](Commit& commit) { add(std::move(commit), now); },
          [&](const NoticesHandled& handled) { builder.add(handled); },
          [&](AuditEntry& entry) { builder.add(std::move(entry), now); },
          [&](const UsageHistory& history) { builder.add(history); },
          [&](Policy& policy) { policy_ = std::move(policy); },
          [&](AgentDelivery& delivery) { after_sync.to_gateway.emplace_back(std::move(delivery)); },
          [&](DeliveryWanted& wanted) { after_sync.to_gateway.emplace_back(std::move(wanted)); },
          [&](const Passivate& request) { after_sync.passivations.push_back(request); },
          [&](const Flush& /*flush*/) { journal_.flush(now, out); },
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
  journal_.flush_if_full(now, out);
  if (!std::exchange(is_flush_coming_, !is_flush) && !is_flush) {
    out.to_journal(Flush{}, kAtOnce);
  }
}

void JournalActor::add(Commit commit, Time now) {
  quotas_.count(commit);
  journal_.add(commit, now);
  for (Notice& notice : NoticeRules(policy_).for_commit(std::move(commit), now)) {
    journal_.add(std::move(notice));
  }
}

}  // namespace drover
