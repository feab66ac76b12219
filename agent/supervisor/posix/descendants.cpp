#include "agent/supervisor/posix/descendants.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "agent/slot/posix/process_table.hpp"
#include "agent/supervisor/posix/bash_traps.hpp"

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

/// Sends the signal to the processes that have a handler for it. Returns whether any has.
bool send_to_handlers(const std::vector<ProcessFacts>& processes, int signal) {
  bool has_handler = false;
  for (const ProcessFacts& process : processes) {
    if (handles(process, signal)) {
      ::kill(process.pid, signal);
      has_handler = true;
    }
  }
  return has_handler;
}

/// Each task that srun has started, with its descendants.
std::map<pid_t, std::vector<ProcessFacts>> step_tasks() {
  std::map<pid_t, std::vector<ProcessFacts>> tasks;
  std::map<pid_t, pid_t> task_of;
  for (const ProcessFacts& process : own_descendants()) {
    if (const auto above = task_of.find(process.parent); above != task_of.end()) {
      tasks[task_of[process.pid] = above->second].push_back(process);
    } else if (has_variable(process.pid, "SLURM_STEP_ID")) {
      tasks[task_of[process.pid] = process.pid].push_back(process);
    }
  }
  return tasks;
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
      changes.first_process = exit_status_of(status);
    } else if (checkpointer_ && child == checkpointer_->pid()) {
      changes.has_checkpointer_succeeded = status == 0;
      checkpointer_.reset();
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

void Descendants::signal_steps(Signal signal) {
  // As in Slurm, a task with no handler for the signal dies of it. If the task has a handler, its
  // other processes are spared.
  for (const auto& [task, processes] : step_tasks()) {
    if (!send_to_handlers(processes, number_of(signal))) {
      for (const ProcessFacts& process : processes) {
        ::kill(process.pid, number_of(signal));
      }
    }
  }
}

void Descendants::ask_to_end() {
  send_to_all({SIGTERM, SIGCONT});  // A stopped process could not act on TERM.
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
    now.memory.count += options_.samples_memory ? proportional_memory(process.pid).count : 0;
    if (sets_scores) {
      make_first_oom_victim(process.pid);
    }
  }
  now.has_too_many_processes = is_at_limit.value_or(threads > options_.max_processes);
  if (cgroup != nullptr && !options_.samples_memory) {
    now.memory = cgroup->memory();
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
