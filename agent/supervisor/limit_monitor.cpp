#include "agent/supervisor/limit_monitor.hpp"

#include <algorithm>
#include <utility>

#include "core/base/assert.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;
using os::SteadyTime;

constexpr SteadyTime kNoDeadline = SteadyTime::max();
/// Processes that a script leaves running get this long before they are stopped. That lets the tee
/// in `exec > >(tee log)` finish.
constexpr Duration kLeftoverGrace = 250ms;
constexpr Duration kBetweenKills = 50ms;
constexpr Duration kFirstSample = 1s;
constexpr Duration kLongestSampleGap = 10s;
/// The gap after a sample is at least this many times as long as the sample took, to bound its
/// cost.
constexpr int kSampleCostRatio = 200;

std::string in_seconds(std::string_view what, Duration used, Duration limit) {
  return fmt::format("{} {} exceeded limit {}", what, whole_seconds(used), whole_seconds(limit));
}

}  // namespace

LimitMonitor::LimitMonitor(AgentConnection& connection, ProcessTree& tree, Rules rules)
    : connection_(&connection), tree_(&tree), rules_(std::move(rules)) {
  adopt_time_limit();
  if (rules_.is_sampled) {
    sample_at_ = start_ + kFirstSample;
  }
}

SteadyTime LimitMonitor::now() const {
  return frozen_since_.value_or(connection_->now()) - frozen_for_;
}

std::optional<Duration> LimitMonitor::limit() const {
  return rules_.extended_limit && connection_->preemption().eviction != Eviction::overtime
             ? rules_.extended_limit
             : rules_.time_limit;
}

SteadyTime LimitMonitor::limit_at() const {
  const std::optional<Duration> most = limit();
  return most && !exit_status_ && kill_at_ == kNoDeadline ? start_ + *most : kNoDeadline;
}

Outcome LimitMonitor::run() {
  do {
    follow_orders();
    SteadyTime next = kNoDeadline;
    if (connection_->is_superseded() && rules_.obeys != Obeys::nothing) {
      // It is killed without thawing, because another attempt may be running and this one must not
      // go on.
      tree_->kill();
      next = connection_->now() + kBetweenKills;
    } else if (!frozen_since_) {
      act_on_deadlines();
      next = std::min({limit_at(), warn_at_, sample_at_, term_at_, kill_at_});
      next = next == kNoDeadline ? next : next + frozen_for_;
    }
    connection_->wait_until(next);
  } while (reap());
  if (has_sampled_) {
    // This last sample tells the agent that the memory is free, since delivery may take a long
    // time.
    connection_->report_sample({connection_->assignment().order.attempt, tree_->total()});
  }
  return outcome();
}

void LimitMonitor::follow_orders() {
  if (rules_.obeys == Obeys::nothing || connection_->is_superseded()) {
    return;
  }
  if (const bool must_freeze = connection_->must_freeze();
      must_freeze != frozen_since_.has_value()) {
    set_frozen(must_freeze);
  }
  if (!frozen_since_ && rules_.obeys == Obeys::everything) {
    adopt_time_limit();
    follow_shortage();
    for (const SignalOrder& order : connection_->take_signals()) {
      pass_on(order);
    }
  }
  if (const auto& stop = connection_->stop();
      stop && !frozen_since_ && rules_.obeys == Obeys::everything) {
    stopped_for_ = stopped_for_.value_or(Outcome{.reason = Reason::cancelled});
    terminate(stop->grace.value_or(rules_.grace));
  } else if (!frozen_since_ && rules_.obeys == Obeys::everything) {
    follow_preemption();
  } else if (stop && rules_.delay_after_stop && !has_terminated_) {
    term_at_ = std::min(term_at_, now() + stop->grace.value_or(*rules_.delay_after_stop));
  }
}

void LimitMonitor::follow_preemption() {
  const PreemptionRequest& preemption = connection_->preemption();
  if (!preemption.requeues() || stopped_for_ || exit_status_) {
    return;
  }
  stopped_for_ = Outcome{.reason = Reason::preempted, .detail = preemption.beneficiary};
  const bool is_to_save = preemption.eviction == Eviction::checkpoint;
  if (is_to_save && rules_.checkpoint) {
    tree_->signal_listeners(rules_.checkpoint->signal);
  } else if (is_to_save && tree_->start_checkpointer()) {
    is_checkpointer_running_ = true;
  } else {
    terminate(preemption.grace);
    return;
  }
  warn_at_ = sample_at_ = kNoDeadline;
  kill_at_ = now() + preemption.grace;
}

void LimitMonitor::follow_shortage() {
  if (const auto& shortage = connection_->shortage(); shortage && !stopped_for_ && !exit_status_) {
    const Assignment& assignment = connection_->assignment();
    const Bytes set_aside = assignment.order.node_role.own().resources.memory;
    exceed(Reason::memory_limit,
           fmt::format("node {} ran short of memory, and the job used {} with {} set aside; "
                       "ask for it with --mem",
                       assignment.context.node, format_size(shortage->in_use),
                       set_aside.count > 0 ? format_size(set_aside) : "none"));
  }
}

void LimitMonitor::pass_on(const SignalOrder& order) {
  const Signal signal = order.signal;
  // These signals are meant for a program that handles them, and would kill the shells around it.
  const bool is_message = signal == Signal::usr1 || signal == Signal::usr2 ||
                          signal == Signal::alarm || signal == Signal::xcpu;
  switch (order.recipients) {
    case SignalTarget::shell:
      tree_->signal_shell(signal);
      return;
    case SignalTarget::steps:
      tree_->signal_steps(order);
      return;
    case SignalTarget::handlers:
      if (!is_message || !tree_->signal_listeners(signal)) {
        tree_->signal_all(signal);
      }
      return;
    case SignalTarget::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

void LimitMonitor::warn() {
  warn_at_ = kNoDeadline;
  if (const Warning& warning = rules_.warning.value(); warning.reaches_all) {
    tree_->signal_all(warning.signal);
  } else if (warning.recipients == SignalTarget::handlers) {
    tree_->signal_listeners(warning.signal);
  } else {
    pass_on({.signal = warning.signal, .recipients = warning.recipients});
  }
}

void LimitMonitor::adopt_time_limit() {
  const std::optional<Duration> limit = connection_->time_limit();
  if (std::exchange(servers_limit_, limit) == limit) {
    return;
  }
  if (rules_.is_timed_by_server && std::exchange(rules_.time_limit, limit) != limit && limit) {
    rules_.extended_limit =
        rules_.extended_limit ? std::max(rules_.extended_limit, limit) : std::nullopt;
  }
  if (rules_.warning && !stopped_for_ && !exit_status_) {
    warn_at_ = limit ? start_ + *limit - rules_.warning->lead : kNoDeadline;
  }
}

void LimitMonitor::set_frozen(bool is_frozen) {
  if (is_frozen) {
    tree_->freeze();
    frozen_since_ = connection_->now();
  } else {
    tree_->thaw(connection_->cpus());
    frozen_for_ += connection_->now() - std::exchange(frozen_since_, std::nullopt).value();
  }
}

void LimitMonitor::act_on_deadlines() {
  const SteadyTime time = now();
  if (time >= warn_at_) {
    warn();
  }
  if (time >= limit_at()) {
    const bool was_cut_short = rules_.extended_limit && limit() != rules_.extended_limit;
    exceed(
        Reason::time_limit,
        in_seconds("walltime", time - start_, limit().value()) +
            (was_cut_short ? ", and " + connection_->preemption().beneficiary + " needed its room"
                           : ""));
  }
  if (time >= sample_at_) {
    sample();
  }
  if (time >= term_at_) {
    if (tree_->has_own_processes()) {
      notices_.emplace_back(
          "stopping what the script left running; end it with 'wait' to keep that");
    }
    terminate(rules_.grace);
  }
  if (time >= kill_at_) {
    tree_->kill();
    // The kill is repeated, to catch processes that were being forked.
    kill_at_ = time + kBetweenKills;
  }
}

/// Returns whether any process is left.
bool LimitMonitor::reap() {
  const ProcessTree::Changes changes = tree_->reap();
  if (changes.first_process) {
    exit_status_ = changes.first_process;
    warn_at_ = sample_at_ = kNoDeadline;
    term_at_ = kill_at_ == kNoDeadline ? now() + kLeftoverGrace : kNoDeadline;
    if (stopped_for_ && stopped_for_->reason == Reason::preempted && !is_checkpointer_running_ &&
        !has_terminated_) {
      kill_at_ = std::min(kill_at_, now() + kLeftoverGrace);
    }
  }
  if (changes.has_checkpointer_succeeded) {
    is_checkpointer_running_ = false;
    has_saved_ = *changes.has_checkpointer_succeeded;
    if (!has_saved_) {
      notices_.emplace_back("the site's checkpoint command failed, so no state was saved");
    }
    terminate(rules_.grace);
  }
  return changes.is_any_left;
}

void LimitMonitor::sample() {
  const SteadyTime began = now();
  const Bytes limit = rules_.memory_limit;
  const auto [so_far, memory, has_too_many_processes] = tree_->sample();
  const Duration cpu = so_far.cpu;
  connection_->report_sample({connection_->assignment().order.attempt, so_far, memory,
                              limit.count > 0, std::chrono::round<Duration>(began - start_)});
  has_sampled_ = true;
  const SteadyTime ended = now();
  const Duration gap = std::clamp((ended - start_) / 4, kFirstSample, kLongestSampleGap);
  sample_at_ = ended + std::max(gap, (ended - began) * kSampleCostRatio);
  if (has_too_many_processes) {
    exceed(Reason::signalled,
           fmt::format("it had more than {} processes and threads, the max_processes of node {}",
                       process_limit(connection_->assignment()),
                       connection_->assignment().context.node));
    kill_at_ = now();  // It gets no grace, because it would go on forking meanwhile.
  } else if (limit.count > 0 && memory > limit) {
    exceed(Reason::memory_limit,
           fmt::format("mem {} exceeded limit {}", format_size(memory), format_size(limit)));
  } else if (rules_.cpu_limit && cpu > *rules_.cpu_limit) {
    exceed(Reason::cpu_limit, in_seconds("cput", cpu, *rules_.cpu_limit));
  } else if (const Result<> room = rules_.check_output ? rules_.check_output() : Result<>{};
             !room) {
    exceed(Reason::bad_output, room.error().message);
  } else if (const Result<> fits = rules_.check_scratch ? rules_.check_scratch() : Result<>{};
             !fits) {
    exceed(Reason::scratch_limit, fits.error().message);
  }
}

void LimitMonitor::exceed(Reason reason, const std::string& detail) {
  stopped_for_ = Outcome{.reason = reason, .detail = detail};
  notices_.push_back("job killed: " + detail);
  terminate(rules_.grace);
}

void LimitMonitor::terminate(Duration grace) {
  if (!std::exchange(has_terminated_, true)) {
    tree_->ask_to_end();
  }
  warn_at_ = sample_at_ = term_at_ = kNoDeadline;
  kill_at_ = std::min(kill_at_, now() + grace);
}

Outcome LimitMonitor::outcome() {
  if (auto failure = tree_->failure()) {
    notices_.push_back(failure->detail);
    return std::move(*failure);
  }
  const auto [exit_code, signal] = exit_status_.value();
  const Usage usage = tree_->total();
  if (!stopped_for_ && exit_code != 0 && tree_->has_run_out_of_memory()) {
    const Bytes limit = rules_.memory_limit;
    stopped_for_ = {.reason = Reason::memory_limit,
                    .detail = fmt::format(
                        "out of memory at a peak of {}, with {}", format_size(usage.peak_memory),
                        limit.count > 0 ? "limit " + format_size(limit) : "no limit of its own")};
    notices_.push_back("job killed: " + stopped_for_->detail);
  }
  Outcome outcome =
      stopped_for_.value_or(Outcome{.reason = signal ? Reason::signalled : Reason::exited});
  outcome.signal = signal;
  outcome.exit_code = exit_code;
  outcome.usage = usage;
  if (has_saved_ || (rules_.checkpoint && !signal && exit_code == rules_.checkpoint->exit_code)) {
    outcome.detail = outcome.reason == Reason::preempted ? outcome.detail : "";
    outcome.reason = Reason::checkpointed;
    notices_ = {"job " + describe(outcome)};
  } else if (outcome.reason == Reason::preempted && exit_code == 0 && !has_terminated_) {
    // The job finished by itself before it had to give way.
    outcome = {.reason = Reason::exited, .exit_code = 0, .usage = usage};
  } else if (outcome.reason == Reason::preempted) {
    notices_.push_back("job " + describe(outcome) + ", and will run again");
  }
  return outcome;
}

}  // namespace drover
