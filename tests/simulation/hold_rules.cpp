#include "tests/simulation/hold_rules.hpp"

#include <ranges>

#include "tests/simulation/ensure.hpp"

namespace drover::test {
namespace {

bool overlap(const JobId& one, const JobId& other) {
  return one.number == other.number && (!one.index || !other.index || one.index == other.index);
}

}  // namespace

void HoldRules::weaken(Hold& hold, const Control& release) {
  if (const HoldKinds& gone = release.holds.value(); overlap(hold.job, release.job)) {
    hold.kinds = {hold.kinds.by_user && !gone.by_user, hold.kinds.by_operator && !gone.by_operator,
                  hold.kinds.by_system && !gone.by_system};
  }
}

void HoldRules::on_call(uint32_t call, const Control& control) {
  if (control.action == Action::release) {
    releases_[call] = control;
    for (Hold& hold : holds_ | std::views::values) {
      weaken(hold, control);
    }
    return;
  }
  Hold& hold = holds_[call] = {control.job, control.holds.value()};
  for (const Control& release : releases_ | std::views::values) {
    weaken(hold, release);
  }
}

void HoldRules::on_answer(uint32_t call, bool has_succeeded) {
  releases_.erase(call);
  const auto found = holds_.find(call);
  if (found == holds_.end() || !has_succeeded) {
    return;
  }
  Hold& hold = found->second;
  hold.is_acknowledged = true;
  const JobNumber job = hold.job.number;
  hold.attempts[{job}] = store_->record({job}).value().attempts;
  for (const auto which : {JobReader::Members::live, JobReader::Members::ended}) {
    store_->for_each_member(job, which, 0, [&](MemberIndex index, const JobStatus& member) {
      hold.attempts[{job, index}] = member.attempts;
      return true;
    });
  }
}

void HoldRules::check_may_start(const AttemptId& attempt) const {
  for (const Hold& hold : holds_ | std::views::values) {
    if (hold.is_acknowledged && hold.kinds.any() && overlap(hold.job, attempt.job)) {
      const auto before = hold.attempts.find(attempt.job);
      ensure(before != hold.attempts.end() && attempt.number <= before->second,
             "job {} started while it was on hold", to_string(attempt.job));
    }
  }
}

}  // namespace drover::test
