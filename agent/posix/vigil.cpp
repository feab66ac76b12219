#include "agent/posix/vigil.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>

#include "agent/posix/process_table.hpp"
#include "core/outcome_text.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;
using os::SteadyTime;

constexpr SteadyTime kNoDeadline = SteadyTime::max();
/// Lets helpers such as the tee in `exec > >(tee log)` finish after the script has.
constexpr Duration kStragglersPause = 250ms;
constexpr Duration kBetweenKills = 50ms;
constexpr Duration kFirstSample = 1s;
constexpr Duration kLongestSampleGap = 10s;
/// A sample that takes long is followed by a gap this many times longer.
constexpr int kSampleCostRatio = 200;

Duration as_duration(const timeval& time) {
  return std::chrono::round<Duration>(std::chrono::seconds(time.tv_sec) +
                                      std::chrono::microseconds(time.tv_usec));
}

void signal_all(std::initializer_list<int> signals) {
  for (const ProcessFacts& process : own_descendants()) {
    for (const int signal : signals) {
      ::kill(process.pid, signal);
    }
  }
}

/// Looks again until it finds nothing that was forked meanwhile.
void stop_all() {
  std::set<pid_t> stopped;
  for (bool found_more = true; std::exchange(found_more, false);) {
    for (const ProcessFacts& process : own_descendants()) {
      ::kill(process.pid, SIGSTOP);
      found_more = stopped.insert(process.pid).second || found_more;
    }
  }
}

std::string in_seconds(std::string_view what, Duration used, Duration limit) {
  return fmt::format("{} {} exceeded limit {}", what, whole_seconds(used), whole_seconds(limit));
}

}  // namespace

Vigil::Vigil(AgentLine& line, const Child& child, Rules rules)
    : line_(&line), child_(&child), rules_(rules) {
  if (rules.time_limit && rules.warning) {
    warn_at_ = start_ + *rules.time_limit - rules.warning->lead;
  }
  if (rules.cpu_limit || rules.is_memory_sampled) {
    sample_at_ = start_ + kFirstSample;
  }
}

SteadyTime Vigil::now() const { return frozen_since_.value_or(os::steady_now()) - frozen_for_; }

std::optional<Duration> Vigil::limit() const {
  return rules_.extended_limit && line_->restraint().eviction != Eviction::overtime
             ? rules_.extended_limit
             : rules_.time_limit;
}

SteadyTime Vigil::limit_at() const {
  const std::optional<Duration> most = limit();
  return most && !wait_status_ && kill_at_ == kNoDeadline ? start_ + *most : kNoDeadline;
}

Outcome Vigil::keep() {
  do {
    heed_server();
    SteadyTime next = kNoDeadline;
    if (line_->is_superseded() && rules_.heeds != Heeds::nothing) {
      kill();  // Frozen or not: it must never run another instruction.
      next = os::steady_now() + kBetweenKills;
    } else if (!frozen_since_) {
      act_on_deadlines();
      next = std::min({limit_at(), warn_at_, sample_at_, term_at_, kill_at_});
      next = next == kNoDeadline ? next : next + frozen_for_;
    }
    line_->wait_until(next);
  } while (reap());
  return outcome();
}

void Vigil::heed_server() {
  if (rules_.heeds == Heeds::nothing || line_->is_superseded()) {
    return;
  }
  if (const bool must_freeze = line_->must_freeze(); must_freeze != frozen_since_.has_value()) {
    set_frozen(must_freeze);
  }
  if (!frozen_since_ && rules_.heeds == Heeds::everything) {
    adopt_time_limit();
    std::ranges::for_each(line_->take_signals(), pass_on);
  }
  if (const auto& stop = line_->stop();
      stop && !frozen_since_ && rules_.heeds == Heeds::everything) {
    stopped_for_ = stopped_for_.value_or(Outcome{.reason = Reason::cancelled});
    terminate(stop->grace.value_or(rules_.grace));
  } else if (!frozen_since_ && rules_.heeds == Heeds::everything) {
    heed_restraint();
  }
}

void Vigil::heed_restraint() {
  const Restraint& restraint = line_->restraint();
  if (!restraint.requeues() || stopped_for_ || wait_status_) {
    return;
  }
  stopped_for_ = Outcome{.reason = Reason::preempted, .detail = restraint.beneficiary};
  if (restraint.eviction == Eviction::checkpoint &&
      (rules_.checkpoint || rules_.checkpointer != nullptr)) {
    ask_for_checkpoint(restraint.grace);
  } else {
    terminate(restraint.grace);
  }
}

void Vigil::ask_for_checkpoint(Duration grace) {
  warn_at_ = sample_at_ = kNoDeadline;
  kill_at_ = now() + grace;
  if (rules_.checkpoint) {
    signal_listeners(rules_.checkpoint->signal);
  } else if (Result<Child> child = Child::start(*rules_.checkpointer)) {
    checkpointer_.emplace(std::move(*child));
  }
}

bool Vigil::signal_listeners(Signal signal) {
  const int number = number_of(signal);
  bool has_listener = false;
  for (const ProcessFacts& process : own_descendants()) {
    if (((process.caught_signals >> static_cast<unsigned>(number - 1)) & 1U) != 0) {
      ::kill(process.pid, number);
      has_listener = true;
    }
  }
  return has_listener;
}

void Vigil::pass_on(Signal signal) {
  // These are messages to a program, and would kill the shells around it.
  const bool is_message = signal == Signal::usr1 || signal == Signal::usr2 ||
                          signal == Signal::alarm || signal == Signal::xcpu;
  if (!is_message || !signal_listeners(signal)) {
    signal_all({number_of(signal)});
  }
}

void Vigil::adopt_time_limit() {
  const std::optional<Duration> limit = line_->time_limit();
  if (!rules_.is_timed_by_server || std::exchange(rules_.time_limit, limit) == limit || !limit) {
    return;
  }
  rules_.extended_limit =
      rules_.extended_limit ? std::max(rules_.extended_limit, limit) : std::nullopt;
  if (rules_.warning && !stopped_for_ && !wait_status_) {
    warn_at_ = start_ + *limit - rules_.warning->lead;
  }
}

void Vigil::set_frozen(bool is_frozen) {
  if (!is_frozen && std::exchange(cpus_, line_->cpus()) != cpus_) {
    if (rules_.cgroup != nullptr) {
      rules_.cgroup->bind(cpus_);
    }
    bind_descendants(cpus_);
  }
  if (rules_.cgroup != nullptr) {
    rules_.cgroup->freeze(is_frozen);
  } else {
    is_frozen ? stop_all() : signal_all({SIGCONT});
  }
  if (is_frozen) {
    frozen_since_ = os::steady_now();
  } else {
    frozen_for_ += os::steady_now() - std::exchange(frozen_since_, std::nullopt).value();
  }
}

void Vigil::act_on_deadlines() {
  const SteadyTime time = now();
  if (time >= warn_at_) {
    warn_at_ = kNoDeadline;
    signal_listeners(rules_.warning.value().signal);
  }
  if (time >= limit_at()) {
    const bool was_curbed = rules_.extended_limit && limit() != rules_.extended_limit;
    exceed(Reason::time_limit,
           in_seconds("walltime", time - start_, limit().value()) +
               (was_curbed ? ", and " + line_->restraint().beneficiary + " needed its room" : ""));
  }
  if (time >= sample_at_) {
    sample();
  }
  if (time >= term_at_) {
    notices_.emplace_back("stopping what the script left running; end it with 'wait' to keep that");
    terminate(rules_.grace);
  }
  if (time >= kill_at_) {
    kill();
    kill_at_ = time + kBetweenKills;  // Again, for whatever was being forked meanwhile.
  }
}

/// Returns whether any process is left.
bool Vigil::reap() {
  while (true) {
    int status = 0;
    rusage used{};
    const pid_t child = ::wait4(-1, &status, WNOHANG | __WALL, &used);
    if (child <= 0) {
      return child == 0;
    }
    usage_.cpu += as_duration(used.ru_utime) + as_duration(used.ru_stime);
    usage_.peak_memory =
        std::max(usage_.peak_memory, kibibytes(static_cast<uint64_t>(used.ru_maxrss)));
    if (child == child_->pid() && !wait_status_) {
      wait_status_ = status;
      warn_at_ = sample_at_ = kNoDeadline;
      term_at_ = kill_at_ == kNoDeadline ? now() + kStragglersPause : kNoDeadline;
      if (stopped_for_ && stopped_for_->reason == Reason::preempted && !checkpointer_) {
        kill_at_ = has_terminated_ ? kill_at_ : std::min(kill_at_, now() + kStragglersPause);
      }
    } else if (checkpointer_ && child == checkpointer_->pid()) {
      has_saved_ = status == 0;
      checkpointer_.reset();
      if (!has_saved_) {
        notices_.emplace_back("the site's checkpoint command failed, so no state was saved");
      }
      terminate(rules_.grace);
    }
  }
}

void Vigil::sample() {
  const SteadyTime began = now();
  const auto processes = rules_.is_memory_sampled ? own_descendants() : std::vector<ProcessFacts>{};
  Duration cpu = usage_.cpu;
  Bytes resident;
  for (const ProcessFacts& process : processes) {
    cpu += process.cpu;
    resident.count += process.resident.count;
  }
  cpu = rules_.cgroup == nullptr ? cpu : rules_.cgroup->cpu();
  // Resident sizes count shared pages many times. The exact figure is dear, so it is read only when
  // it could matter.
  const Bytes limit = rules_.memory_limit;
  Bytes memory;
  if (resident > usage_.peak_memory || (limit.count > 0 && resident > limit)) {
    for (const ProcessFacts& process : processes) {
      memory.count += proportional_memory(process.pid).count;
    }
    usage_.peak_memory = std::max(usage_.peak_memory, memory);
  }
  const SteadyTime ended = now();
  const Duration gap = std::clamp((ended - start_) / 4, kFirstSample, kLongestSampleGap);
  sample_at_ = ended + std::max(gap, (ended - began) * kSampleCostRatio);
  if (limit.count > 0 && memory > limit) {
    exceed(Reason::memory_limit,
           fmt::format("mem {} exceeded limit {}", format_size(memory), format_size(limit)));
  } else if (rules_.cpu_limit && cpu > *rules_.cpu_limit) {
    exceed(Reason::cpu_limit, in_seconds("cput", cpu, *rules_.cpu_limit));
  }
}

void Vigil::exceed(Reason reason, const std::string& detail) {
  stopped_for_ = Outcome{.reason = reason, .detail = detail};
  notices_.push_back("job killed: " + detail);
  terminate(rules_.grace);
}

void Vigil::terminate(Duration grace) {
  if (!std::exchange(has_terminated_, true)) {
    signal_all({SIGTERM, SIGCONT});  // A stopped process could not act on TERM.
  }
  warn_at_ = sample_at_ = term_at_ = kNoDeadline;
  kill_at_ = std::min(kill_at_, now() + grace);
}

void Vigil::kill() const {
  if (rules_.cgroup != nullptr) {
    rules_.cgroup->kill();
  }
  signal_all({SIGKILL});
}

Outcome Vigil::outcome() {
  if (auto failure = child_->failure()) {
    notices_.push_back(failure->detail);
    return std::move(*failure);
  }
  const int status = wait_status_.value();
  if (const Cgroup* cgroup = rules_.cgroup) {
    usage_ = {cgroup->cpu(), cgroup->peak_memory().value_or(usage_.peak_memory)};
    if (!stopped_for_ && status != 0 && cgroup->has_run_out_of_memory()) {
      const Bytes limit = rules_.memory_limit;
      stopped_for_ = {.reason = Reason::memory_limit,
                      .detail = fmt::format(
                          "out of memory at a peak of {}, with {}", format_size(usage_.peak_memory),
                          limit.count > 0 ? "limit " + format_size(limit) : "no limit of its own")};
      notices_.push_back("job killed: " + stopped_for_->detail);
    }
  }
  Outcome outcome = stopped_for_.value_or(
      Outcome{.reason = WIFSIGNALED(status) ? Reason::signalled : Reason::exited});
  outcome.signal = WIFSIGNALED(status) ? std::optional(WTERMSIG(status)) : std::nullopt;
  outcome.exit_code = outcome.signal ? 128 + *outcome.signal : WEXITSTATUS(status);
  outcome.usage = usage_;
  if (has_saved_ || (rules_.checkpoint && WIFEXITED(status) &&
                     outcome.exit_code == rules_.checkpoint->exit_code)) {
    outcome.detail = outcome.reason == Reason::preempted ? outcome.detail : "";
    outcome.reason = Reason::checkpointed;
    notices_ = {"job " + describe(outcome)};
  } else if (outcome.reason == Reason::preempted && status == 0 && !has_terminated_) {
    outcome = {
        .reason = Reason::exited, .exit_code = 0, .usage = usage_};  // It had finished anyway.
  } else if (outcome.reason == Reason::preempted) {
    notices_.push_back("job " + describe(outcome) + ", and will run again");
  }
  return outcome;
}

}  // namespace drover
