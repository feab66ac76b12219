#include "agent/steps/posix/task_start.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <tuple>
#include <utility>
#include <vector>

#include "agent/pmi/posix/step_pmi.hpp"
#include "agent/slot/posix/process_table.hpp"
#include "agent/slot/posix/resource_limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/job_variables.hpp"
#include "os/host.hpp"
#include "os/posix/container_command.hpp"
#include "os/process.hpp"

namespace drover::steps {
namespace {

void add_entries(TaskEnvironment& variables, const std::vector<std::string>& entries) {
  for (const std::string& entry : entries) {
    const auto [name, value] = cut(entry, '=');
    variables[std::string(name)] = value.value_or("");
  }
}

/// The processors of the task's cores. It is empty if the task is not bound.
std::vector<uint32_t> processors_of(const TaskPlan& task, const StepDevices& devices) {
  if (!task.processors.empty() || devices.cpus.size() < devices.cores) {
    return task.processors;
  }
  // A job that has been suspended may have come back on other processors.
  const std::vector<uint32_t> allowed = allowed_cpus();
  const std::vector<uint32_t>& cpus =
      allowed.size() == devices.cpus.size() && !std::ranges::is_permutation(allowed, devices.cpus)
          ? allowed
          : devices.cpus;
  const size_t threads = cpus.size() / devices.cores;
  std::vector<uint32_t> own;
  for (const uint32_t core : task.cores) {
    for (size_t thread = 0; thread < threads && core < devices.cores; ++thread) {
      own.push_back(cpus[(core * threads) + thread]);
    }
  }
  return own;
}

/// The steps that a task's process takes between fork and exec.
class TaskProcess {
 public:
  TaskProcess(const StepProgram& program, TaskEnvironment variables)
      : program_(&program), variables_(std::move(variables)) {}

  [[noreturn]] void run(const TaskPlan& task, const StepDevices& devices,
                        const TaskStreams& streams) {
    ::setsid();
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int target = 0; const os::Fd& stream : streams.standard) {
      ::dup2(stream.get(), target++);
    }
    if (streams.is_terminal) {
      ::ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    }
    if (streams.pmi) {
      ::dup2(streams.pmi.get(), StepPmi::kDescriptor);
      ::fcntl(StepPmi::kDescriptor, F_SETFD, 0);
    }
    bind(task, devices);
    enter_directory();
    ::umask(program_->umask);
    if (!program_->task_prologue.empty()) {
      run_prologue();
    }
    limits_ = {{"nofile", devices.open_files}};
    limits_.insert(limits_.end(), program_->limits.begin(), program_->limits.end());
    const std::vector<std::string> arguments = in_container(
        task.arguments.empty() ? program_->arguments : task.arguments, program_->container);
    if (program_->task_epilogue.empty()) {
      execute(arguments);
    }
    const int status = wait_for(spawn(arguments));
    wait_for(spawn({program_->task_epilogue}));
    if (WIFSIGNALED(status)) {
      unblock_signals();
      ::raise(WTERMSIG(status));
    }
    ::_exit(WEXITSTATUS(status));
  }

 private:
  static void unblock_signals() {
    const sigset_t none{};
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
  }

  static int wait_for(pid_t child) {
    int status = W_EXITCODE(1, 0);
    ::waitpid(child, &status, 0);
    return status;
  }

  void complain(std::string_view text) const {
    std::ignore =
        os::write_all(STDERR_FILENO, "", fmt::format("{}{}\n", program_->notice_prefix, text));
  }

  void bind(const TaskPlan& task, const StepDevices& devices) const {
    const std::vector<uint32_t> processors = processors_of(task, devices);
    const std::vector<uint32_t> allowed =
        task.processors.empty() ? std::vector<uint32_t>{} : allowed_cpus();
    if (!std::ranges::all_of(task.processors,
                             [&](uint32_t cpu) { return std::ranges::count(allowed, cpu) > 0; })) {
      complain(fmt::format("CPU binding outside of job step allocation, allocated CPUs are: {}",
                           fmt::join(allowed, ",")));
      ::_exit(1);
    }
    if (!processors.empty()) {
      bind_to(0, processors);
    }
  }

  void enter_directory() const {
    if (::chdir(program_->directory.c_str()) != 0) {
      const std::string other = os::variable("TMPDIR").value_or("/tmp");
      complain(fmt::format("couldn't chdir to `{}': {}: going to {} instead",
                           printable(program_->directory), std::strerror(errno), other));
      std::ignore = ::chdir(other.c_str());
    }
  }

  [[noreturn]] void execute(const std::vector<std::string>& arguments) {
    if (!program_->pid_variable.empty()) {
      variables_[program_->pid_variable] = std::to_string(::getpid());
    }
    std::vector<std::string> entries;
    entries.reserve(variables_.size());
    for (const auto& [name, value] : variables_) {
      entries.push_back(std::string(name).append("=").append(value));
    }
    std::vector<char*> environment = os::c_strings(entries);
    const std::vector<char*> words = os::c_strings(arguments);
    apply_process_limits(limits_, {});
    unblock_signals();
    // The search must use the task's own PATH. As in Slurm, a name is also tried in its directory.
    environ = environment.data();
    ::execvp(words.front(), words.data());
    if (errno == ENOENT && arguments.front().find('/') == std::string::npos) {
      ::execvp(("./" + arguments.front()).c_str(), words.data());
    }
    const int error = errno;
    complain(fmt::format("execve(): {}: {}", printable(arguments.front()), std::strerror(error)));
    ::_exit(error);
  }

  [[nodiscard]] pid_t spawn(const std::vector<std::string>& arguments, int output = STDOUT_FILENO) {
    const pid_t child = ::fork();
    if (child == 0) {
      ::dup2(output, STDOUT_FILENO);
      execute(arguments);
    }
    return child;
  }

  void run_prologue() {
    const Result<os::Fd> output = os::memory_file();
    if (!output || wait_for(spawn({program_->task_prologue}, output->get())) != 0) {
      complain("the task's prologue failed");
      ::_exit(1);
    }
    const std::string lines = os::read_at(*output, 0, mebibytes(1).count).value_or("");
    for (const std::string_view line : split(lines, '\n')) {
      const auto [verb, rest] = cut(trim(line), ' ');
      if (verb == "export" && rest) {
        add_entries(variables_, {std::string(trim(*rest))});
      } else if (verb == "unset" && rest) {
        variables_.erase(std::string(trim(*rest)));
      } else if (verb == "print") {
        std::ignore = os::write_all(STDOUT_FILENO, "", std::string(rest.value_or("")) + "\n");
      }
    }
  }

  const StepProgram* program_;
  TaskEnvironment variables_;
  std::vector<ProcessLimit> limits_;
};

}  // namespace

TaskEnvironment node_environment(const NodeLaunch& launch) {
  TaskEnvironment variables;
  add_entries(variables, launch.program.environment);
  // A folder that the job's script has chosen stays. Any other is the caller's host's.
  const auto tmpdir = variables.find("TMPDIR");
  const auto scratch = variables.find("DROVER_SCRATCH");
  const bool keeps_tmpdir =
      tmpdir != variables.end() && scratch != variables.end() && tmpdir->second != scratch->second;
  const auto describes_node = [&](std::string_view name) {
    return is_own_variable(name) || is_one_of(name, "PBS_GPUFILE PBS_NODEFILE PBS_NODENUM") ||
           (name == "TMPDIR" && !keeps_tmpdir);
  };
  std::erase_if(variables, [&](const auto& entry) {
    return describes_node(entry.first) || is_pmi_variable(entry.first);
  });
  std::vector<std::string> own = os::own_environment();
  std::erase_if(own,
                [&](const std::string& entry) { return !describes_node(cut(entry, '=').first); });
  add_entries(variables, own);
  add_entries(variables, launch.plan.variables);
  return variables;
}

void add_task_variables(TaskEnvironment& variables, const StepProgram& program,
                        const TaskPlan& task, const StepDevices& devices) {
  add_entries(variables, task.variables);
  variables["DROVER_TASK_INDEX"] = std::to_string(task.number);
  std::vector<uint32_t> gpus = devices.gpus;
  if (task.gpus) {
    // The coordinator numbers a job's GPUs by type, since it knows no more about other nodes.
    std::vector<uint32_t> by_type = std::exchange(gpus, {});
    std::ranges::sort(by_type, {}, [&](uint32_t gpu) {
      return std::pair(devices.gpus_of_node.at(gpu).type, gpu);
    });
    for (const uint32_t place : *task.gpus) {
      if (place < by_type.size()) {
        gpus.push_back(by_type[place]);
      }
    }
  }
  for (auto& [name, value] : gpu_variables(devices.gpus_of_node, gpus)) {
    variables[std::string(name)] = std::move(value);
  }
  variables.erase(program.gpus_variable);
  if (!gpus.empty() && !program.gpus_variable.empty()) {
    variables[program.gpus_variable] = fmt::to_string(fmt::join(gpus, ","));
  }
}

Result<pid_t> start_task(const StepProgram& program, const TaskPlan& task,
                         const StepDevices& devices, TaskEnvironment variables,
                         const TaskStreams& streams) {
  if (task.arguments.empty() && program.arguments.empty()) {
    return fail(Fault::invalid, "task {} has no program", task.number);
  }
  const pid_t child = ::fork();
  if (child == 0) {
    TaskProcess(program, std::move(variables)).run(task, devices, streams);
  }
  return child < 0 ? os::failure("start", "a process") : Result<pid_t>(child);
}

}  // namespace drover::steps
