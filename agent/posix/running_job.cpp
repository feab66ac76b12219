#include "agent/posix/running_job.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "agent/posix/process_table.hpp"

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

std::string in_seconds(std::string_view what, Duration used, Duration limit) {
  return fmt::format("{} {} exceeded limit {}", what, whole_seconds(used), whole_seconds(limit));
}

}  // namespace

RunningJob::RunningJob(const LaunchOrder& order, const JobStart& start, pid_t first_process)
    : order_(&order),
      start_(&start),
      first_process_(first_process),
      sample_at_(steady_start_ + kFirstSample) {
  if (order.time_limit) {
    limit_at_ = steady_start_ + *order.time_limit;
  }
}

SteadyTime RunningJob::next_deadline() const {
  return std::min({limit_at_, sample_at_, term_at_, kill_at_});
}

std::optional<AttemptResult> RunningJob::advance() {
  if (!reap()) {
    return result();
  }
  const SteadyTime now = os::steady_now();
  if (now >= limit_at_) {
    exceed(Reason::time_limit, in_seconds("walltime", now - steady_start_, *order_->time_limit));
  }
  if (now >= sample_at_) {
    sample();
  }
  if (now >= term_at_) {
    start_->leave_notice("stopping what the script left running; end it with 'wait' to keep that");
    terminate(order_->grace);
  }
  if (now >= kill_at_) {
    signal_all({SIGKILL});
    kill_at_ = now + kBetweenKills;  // Again, for whatever was being forked meanwhile.
  }
  return std::nullopt;
}

void RunningJob::cancel(std::optional<Duration> grace) {
  stopped_for_ = stopped_for_.value_or(Outcome{.reason = Reason::cancelled});
  terminate(grace.value_or(order_->grace));
}

/// Returns whether any process is left.
bool RunningJob::reap() {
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
    if (child == first_process_ && !wait_status_) {
      wait_status_ = status;
      limit_at_ = sample_at_ = kNoDeadline;
      term_at_ = kill_at_ == kNoDeadline ? os::steady_now() + kStragglersPause : kNoDeadline;
    }
  }
}

void RunningJob::sample() {
  const SteadyTime began = os::steady_now();
  const std::vector<ProcessFacts> processes = own_descendants();
  Duration cpu = usage_.cpu;
  Bytes resident;
  for (const ProcessFacts& process : processes) {
    cpu += process.cpu;
    resident.count += process.resident.count;
  }
  // Resident sizes count shared pages many times. The exact figure is dear, so it is read only when
  // it could matter.
  const Bytes limit = order_->resources.memory;
  Bytes memory;
  if (resident > usage_.peak_memory || (limit.count > 0 && resident > limit)) {
    for (const ProcessFacts& process : processes) {
      memory.count += proportional_memory(process.pid).count;
    }
    usage_.peak_memory = std::max(usage_.peak_memory, memory);
  }
  const SteadyTime now = os::steady_now();
  const Duration gap = std::clamp((now - steady_start_) / 4, kFirstSample, kLongestSampleGap);
  sample_at_ = now + std::max(gap, (now - began) * kSampleCostRatio);

  if (limit.count > 0 && memory > limit) {
    exceed(Reason::memory_limit,
           fmt::format("mem {} exceeded limit {}", format_size(memory), format_size(limit)));
  } else if (order_->cpu_limit && cpu > *order_->cpu_limit) {
    exceed(Reason::cpu_limit, in_seconds("cput", cpu, *order_->cpu_limit));
  }
}

void RunningJob::exceed(Reason reason, const std::string& detail) {
  stopped_for_ = Outcome{.reason = reason, .detail = detail};
  terminate(order_->grace);
  start_->leave_notice("job killed: " + detail);
}

void RunningJob::terminate(Duration grace) {
  if (kill_at_ == kNoDeadline) {
    signal_all({SIGTERM, SIGCONT});  // A stopped process could not act on TERM.
  }
  limit_at_ = sample_at_ = term_at_ = kNoDeadline;
  kill_at_ = std::min(kill_at_, os::steady_now() + grace);
}

AttemptResult RunningJob::result() const {
  const int status = wait_status_.value();
  Outcome outcome = stopped_for_.value_or(
      Outcome{.reason = WIFSIGNALED(status) ? Reason::signalled : Reason::exited});
  outcome.signal = WIFSIGNALED(status) ? std::optional(WTERMSIG(status)) : std::nullopt;
  outcome.exit_code = outcome.signal ? 128 + *outcome.signal : WEXITSTATUS(status);
  outcome.usage = usage_;
  if (auto failure = start_->failure()) {
    start_->leave_notice(failure->detail);
    outcome = std::move(*failure);
  }
  return {order_->attempt, std::move(outcome), started_, os::now()};
}

}  // namespace drover
