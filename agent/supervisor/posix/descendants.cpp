#include "agent/supervisor/posix/descendants.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <tuple>

#include "agent/slot/posix/process_table.hpp"
#include "agent/supervisor/posix/bash_traps.hpp"

namespace drover {
namespace {

static_assert(kSignalNumbers == std::array{SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM,
                                           SIGTERM, SIGURG, SIGXCPU, SIGKILL, SIGSTOP, SIGCONT,
                                           SIGTSTP, SIGWINCH, SIGABRT});

void send_to_all(std::initializer_list<int> signals) {
  for (const ProcessFacts& process : own_descendants()) {
    for (const int signal : signals) {
      ::kill(process.pid, signal);
    }
  }
}

ProcessTree::ExitStatus exit_status_of(int status) {
  if (WIFSIGNALED(status)) {
    return {128 + WTERMSIG(status), WTERMSIG(status)};
  }
  return {WEXITSTATUS(status)};
}

}  // namespace

ProcessTree::Changes Descendants::reap() {
  Changes changes;
  while (true) {
    int status = 0;
    rusage used{};
    const pid_t child = ::wait4(-1, &status, WNOHANG | __WALL, &used);
    if (child <= 0) {
      changes.is_any_left = child == 0;
      return changes;
    }
    usage_.cpu += as_duration(used.ru_utime) + as_duration(used.ru_stime);
    usage_.peak_memory =
        std::max(usage_.peak_memory, kibibytes(static_cast<uint64_t>(used.ru_maxrss)));
    if (child == child_->pid() && !std::exchange(has_child_ended_, true)) {
      const bool is_killed =
          options_.cgroup != nullptr && options_.cgroup->finish_out_of_memory_kill();
      changes.first_process = exit_status_of(is_killed ? W_EXITCODE(0, SIGKILL) : status);
      if (options_.steps != nullptr) {
        options_.steps->on_first_process_ended();
      }
    } else if (checkpointer_ && child == checkpointer_->pid()) {
      changes.has_checkpointer_succeeded = status == 0;
      checkpointer_.reset();
    } else if (options_.steps != nullptr) {
      options_.steps->on_child_ended(child, status != 0);
    }
  }
}

void Descendants::freeze() {
  options_.cgroup != nullptr ? options_.cgroup->freeze(true) : stop_descendants();
}

void Descendants::thaw(const std::vector<uint32_t>& cpus) {
  if (std::exchange(options_.cpus, cpus) != cpus) {
    if (options_.cgroup != nullptr) {
      options_.cgroup->bind(cpus);
    }
    bind_descendants(cpus);
  }
  options_.cgroup != nullptr ? options_.cgroup->freeze(false) : send_to_all({SIGCONT});
}

void Descendants::signal_all(Signal signal) { send_to_all({number_of(signal)}); }

bool Descendants::signal_listeners(Signal signal) {
  return send_to_handlers(own_descendants(), number_of(signal));
}

void Descendants::signal_shell(Signal signal) {
  if (has_child_ended_) {
    return;
  }
  switch (options_.shell) {
    case Shell::none:
      break;
    case Shell::first_process:
      ::kill(child_->pid(), number_of(signal));
      break;
    case Shell::child_of_first:
      for (const ProcessFacts& process : own_descendants()) {
        if (process.parent == child_->pid()) {
          ::kill(process.pid, number_of(signal));
        }
      }
      break;
  }
}

void Descendants::signal_steps(const SignalOrder& order) {
  if (options_.steps != nullptr) {
    options_.steps->signal(order);
  }
}

bool Descendants::has_own_processes() const {
  return options_.steps == nullptr ||
         !std::ranges::all_of(own_descendants(), [&](const ProcessFacts& process) {
           return process.is_zombie || options_.steps->is_manager(process.pid);
         });
}

void Descendants::ask_to_end() {
  if (options_.steps != nullptr) {
    options_.steps->on_job_ending();
  }
  send_to_all(
      {number_of(options_.end_signal), SIGCONT});  // A stopped process could not act on TERM.
}

void Descendants::kill() {
  if (options_.cgroup != nullptr) {
    options_.cgroup->kill();
  }
  kill_descendants();
}

bool Descendants::start_checkpointer() {
  if (options_.checkpointer == nullptr) {
    return false;
  }
  if (Result<Child> child = Child::start(*options_.checkpointer)) {
    checkpointer_.emplace(std::move(*child));
  }
  return true;
}

ProcessTree::Sample Descendants::sample() {
  const Cgroup* cgroup = options_.cgroup;
  if (cgroup != nullptr) {
    std::ignore = cgroup->finish_out_of_memory_kill();
  }
  const auto is_at_limit = cgroup == nullptr ? std::nullopt : cgroup->has_hit_process_limit();
  // The first process got its out-of-memory score at its start, but may have forked before that. So
  // the first sample sets the score of every process.
  const bool sets_scores = std::exchange(options_.is_first_oom_victim, false);
  const auto processes = options_.samples_memory || !is_at_limit || sets_scores
                             ? own_descendants()
                             : std::vector<ProcessFacts>{};
  Sample now{.so_far = {usage_.cpu}};
  uint64_t threads = 0;
  for (const ProcessFacts& process : processes) {
    now.so_far.cpu += process.cpu;
    threads += process.threads;
    now.memory.count +=
        options_.samples_memory && cgroup == nullptr ? proportional_memory(process.pid).count : 0;
    if (sets_scores) {
      make_first_oom_victim(process.pid);
    }
  }
  now.has_too_many_processes = is_at_limit.value_or(threads > options_.max_processes);
  if (cgroup != nullptr && !options_.samples_memory) {
    now.memory = cgroup->memory();
  } else if (cgroup != nullptr) {
    // The cgroup also has the owner's sessions by ssh, which are no descendants.
    for (const pid_t process : cgroup->processes()) {
      now.memory.count += proportional_memory(process).count;
    }
  }
  usage_.peak_memory = std::max(usage_.peak_memory, now.memory);
  now.so_far = cgroup == nullptr ? Usage{now.so_far.cpu, usage_.peak_memory} : total();
  return now;
}

Usage Descendants::total() const {
  const Cgroup* cgroup = options_.cgroup;
  return cgroup == nullptr
             ? usage_
             : Usage{cgroup->cpu(), cgroup->peak_memory().value_or(usage_.peak_memory)};
}

bool Descendants::has_run_out_of_memory() const {
  return options_.cgroup != nullptr && options_.cgroup->has_run_out_of_memory();
}

}  // namespace drover
