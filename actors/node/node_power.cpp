// The part of Node that goes through the phases of waking, stopping and rebooting. A phase is
// stored before its program is run, and no start is ever repeated without a stop in between.

#include <algorithm>
#include <string>
#include <utility>

#include "actors/node/node.hpp"

namespace drover {

const PoolConfig* Node::pool() const {
  const auto found = std::ranges::find(sections_.pools, record_.power.pool, &PoolConfig::name);
  return found == sections_.pools.end() ? nullptr : &*found;
}

void Node::apply_pool(const NodeConfig& config) {
  PowerStatus& power = record_.power;
  const bool was_only_in_pool = !power.pool.empty() && !record_.has_ever_joined();
  power.pool = record_.facts.is_desktop ? "" : config.pool;
  if (const PoolConfig* own = pool()) {
    power.wake_time = own->wake_time;
    power.lifetime = own->lifetime;
    power.is_disposable = own->is_disposable;
  } else {
    // A disposable node is remembered as such, so that it leaves the list once it is gone. So does
    // one that has never joined.
    power = {.is_disposable = power.is_disposable || was_only_in_pool};
  }
}

void Node::enter(PowerPhase phase) {
  record_.power.phase = phase;
  record_.power.since = now_;
  record_.since = now_;
  has_stop_succeeded_ = false;
  if (phase == PowerPhase::waking || phase == PowerPhase::stopping) {
    program_wanted_ = phase == PowerPhase::waking ? PoolProgram::start : PoolProgram::stop;
  }
}

void Node::give_up(std::string failure) {
  // A pilot that has reached its time limit has not failed.
  if (record_.is_powered_down() || now_ < record_.facts.leaves_at.value_or(kNever)) {
    ++record_.power.failures;
    record_.power.failure = std::move(failure);
  }
  enter(PowerPhase::stopping);
}

void Node::on(const PowerCommand& command, Outbox& out) {
  const bool is_empty = attempts_.empty() && record_.unknown_attempts.empty();
  const bool is_free = !program_running_ && pool() != nullptr;
  if (command.verb == PowerCommand::Verb::check) {
    if (is_free) {
      check_phase(out);
    }
    return;
  }
  if (command.verb == PowerCommand::Verb::reboot && record_.reboot.phase == RebootPhase::wanted &&
      session_ && is_empty) {
    record_.reboot.phase = RebootPhase::ordered;
    record_.reboot.from = incarnation_;
    publish(out);
    tell_agent(RebootOrder{}, out);
    return;
  }
  change_phase(command.verb, is_free);
  publish(out);  // The planner waits for a record, also if nothing has changed.
}

bool Node::is_missing() const {
  return record_.power.phase == PowerPhase::waking ||
         (record_.power.phase == PowerPhase::on && !session_);
}

void Node::change_phase(PowerCommand::Verb verb, bool is_free) {
  using Verb = PowerCommand::Verb;
  const PowerPhase phase = record_.power.phase;
  if (verb == Verb::keep && phase == PowerPhase::retiring) {
    enter(PowerPhase::on);
  } else if (!is_free) {
    return;
  } else if (verb == Verb::wake && phase == PowerPhase::asleep && !record_.drained_for) {
    enter(PowerPhase::waking);
  } else if (verb == Verb::retire && phase == PowerPhase::on && record_.unknown_attempts.empty()) {
    enter(PowerPhase::retiring);
  } else if (verb == Verb::stop && attempts_.empty() &&
             (phase == PowerPhase::retiring || phase == PowerPhase::waking)) {
    record_.power.failures = phase == PowerPhase::retiring ? 0 : record_.power.failures;
    enter(PowerPhase::stopping);
  } else if (verb == Verb::give_up && is_missing()) {
    give_up(phase == PowerPhase::waking ? "it did not come in time" : "it was lost");
  }
}

void Node::check_phase(Outbox& out) {
  if (is_missing()) {
    program_running_ = PoolProgram::check;
    out.to_journal(PoolOrder{record_.power.pool, PoolProgram::check, record_.name}, kAtOnce);
  }
  if (record_.power.phase != PowerPhase::stopping) {
    return;
  }
  if (!has_stop_succeeded_) {
    enter(PowerPhase::stopping);  // The stop has failed, or the server has restarted during it.
    publish(out);
  } else if (now_ > record_.power.since + pool()->give_up_after) {
    give_up("it was still connected after it was stopped");
    program_wanted_.reset();
    enter(PowerPhase::on);
    publish(out);
  }
}

void Node::on(const PoolProgramEnded& ended, Outbox& out) {
  program_running_.reset();
  const PowerPhase phase = record_.power.phase;
  if (ended.program != PoolProgram::stop) {
    if (!ended.failure || (phase != PowerPhase::waking && (phase != PowerPhase::on || session_))) {
      return;
    }
    give_up(*ended.failure);
  } else if (phase == PowerPhase::stopping && ended.failure) {
    ++record_.power.failures;
    record_.power.failure = *ended.failure;
    record_.power.since = now_;
    if (session_) {
      enter(PowerPhase::on);
    }
  } else {
    has_stop_succeeded_ = phase == PowerPhase::stopping;
  }
  publish(out);
}

void Node::finish_stopping(Outbox& out) {
  if (record_.power.is_disposable) {
    abandon(fmt::format("node {} of the pool {} is gone", record_.name, record_.power.pool), out);
  }
  session_.reset();
  enter(PowerPhase::asleep);
}

void Node::advance_phases(Outbox& out) {
  if (has_stop_succeeded_ && (!session_ || is_silent())) {
    finish_stopping(out);
  }
  if (record_.power.is_disposable && record_.power.pool.empty() && !session_ && attempts_.empty()) {
    record_.is_removed = true;
  }
  RebootStatus& reboot = record_.reboot;
  if (reboot.phase == RebootPhase::ordered && session_ && incarnation_ != reboot.from) {
    reboot.phase = RebootPhase::checking;
  }
  if (reboot.phase == RebootPhase::checking && session_ && !health_problem_) {
    if (!std::exchange(reboot, {}).stays_drained) {
      resume();
    }
  }
}

Result<> Node::plan_reboot(const NodeCommand& command) {
  if (command.request.action != NodeAction::reboot) {
    record_.reboot = {};
    return {};
  }
  if (!record_.facts.can_reboot) {
    return fail(Fault::unsupported,
                R"(node {} may not be rebooted; put reboot = "/sbin/reboot" in its host.toml, )"
                "and run 'drover reload --host' there",
                record_.name);
  }
  if (record_.reboot.phase == RebootPhase::none) {
    record_.reboot.stays_drained = record_.drained_for.has_value();
  }
  if (record_.reboot.phase == RebootPhase::none || record_.reboot.phase == RebootPhase::checking) {
    record_.reboot.phase = RebootPhase::wanted;
  }
  record_.reboot.at_once = std::max(command.request.at_once, 1U);
  return {};
}

}  // namespace drover
