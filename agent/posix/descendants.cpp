#include "agent/posix/descendants.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "agent/posix/process_table.hpp"

namespace drover {
namespace {

static_assert(kSignalNumbers == std::array{SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM,
                                           SIGTERM, SIGURG, SIGXCPU, SIGKILL, SIGSTOP, SIGCONT,
                                           SIGTSTP, SIGWINCH, SIGABRT});

Duration as_duration(const timeval& time) {
  return std::chrono::round<Duration>(std::chrono::seconds(time.tv_sec) +
                                      std::chrono::microseconds(time.tv_usec));
}

void send_to_all(std::initializer_list<int> signals) {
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

Herd::Ending ending_of(int status) {
  if (WIFSIGNALED(status)) {
    return {128 + WTERMSIG(status), WTERMSIG(status)};
  }
  return {WEXITSTATUS(status)};
}

}  // namespace

Herd::Roll Descendants::reap() {
  Roll roll;
  while (true) {
    int status = 0;
    rusage used{};
    const pid_t child = ::wait4(-1, &status, WNOHANG | __WALL, &used);
    if (child <= 0) {
      roll.is_any_left = child == 0;
      return roll;
    }
    usage_.cpu += as_duration(used.ru_utime) + as_duration(used.ru_stime);
    usage_.peak_memory =
        std::max(usage_.peak_memory, kibibytes(static_cast<uint64_t>(used.ru_maxrss)));
    if (child == child_->pid() && !std::exchange(has_child_ended_, true)) {
      roll.first_process = ending_of(status);
    } else if (checkpointer_ && child == checkpointer_->pid()) {
      roll.has_checkpointer_succeeded = status == 0;
      checkpointer_.reset();
    }
  }
}

void Descendants::freeze() { means_.cgroup != nullptr ? means_.cgroup->freeze(true) : stop_all(); }

void Descendants::thaw(const std::vector<uint32_t>& cpus) {
  if (std::exchange(means_.cpus, cpus) != cpus) {
    if (means_.cgroup != nullptr) {
      means_.cgroup->bind(cpus);
    }
    bind_descendants(cpus);
  }
  means_.cgroup != nullptr ? means_.cgroup->freeze(false) : send_to_all({SIGCONT});
}

void Descendants::signal_all(Signal signal) { send_to_all({number_of(signal)}); }

bool Descendants::signal_listeners(Signal signal) {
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

void Descendants::ask_to_end() {
  send_to_all({SIGTERM, SIGCONT});  // A stopped process could not act on TERM.
}

void Descendants::kill() {
  if (means_.cgroup != nullptr) {
    means_.cgroup->kill();
  }
  send_to_all({SIGKILL});
}

bool Descendants::start_checkpointer() {
  if (means_.checkpointer == nullptr) {
    return false;
  }
  if (Result<Child> child = Child::start(*means_.checkpointer)) {
    checkpointer_.emplace(std::move(*child));
  }
  return true;
}

Usage Descendants::sample(Bytes limit) {
  const auto processes = means_.samples_memory ? own_descendants() : std::vector<ProcessFacts>{};
  Usage now{usage_.cpu};
  Bytes resident;
  for (const ProcessFacts& process : processes) {
    now.cpu += process.cpu;
    resident.count += process.resident.count;
  }
  now.cpu = means_.cgroup == nullptr ? now.cpu : means_.cgroup->cpu();

  // Resident sizes count shared pages many times. The exact figure is dear, so it is read only when
  // it could matter.
  if (resident > usage_.peak_memory || (limit.count > 0 && resident > limit)) {
    for (const ProcessFacts& process : processes) {
      now.peak_memory.count += proportional_memory(process.pid).count;
    }
    usage_.peak_memory = std::max(usage_.peak_memory, now.peak_memory);
  }
  return now;
}

Usage Descendants::total() const {
  const Cgroup* cgroup = means_.cgroup;
  return cgroup == nullptr
             ? usage_
             : Usage{cgroup->cpu(), cgroup->peak_memory().value_or(usage_.peak_memory)};
}

bool Descendants::has_run_out_of_memory() const {
  return means_.cgroup != nullptr && means_.cgroup->has_run_out_of_memory();
}

}  // namespace drover
