#include "agent/posix/job_start.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>

#include "core/placeholders.hpp"
#include "core/text.hpp"
#include "os/process.hpp"

namespace drover {
namespace {

constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

constexpr auto kJobVariables = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"DROVER_JOB_ID", "{id}"},
    {"DROVER_JOB_NUMBER", "{job}"},
    {"DROVER_ARRAY_INDEX", "{index}"},
    {"DROVER_JOB_NAME", "{name}"},
    {"DROVER_QUEUE", "{queue}"},
    {"DROVER_ATTEMPT", "{attempt}"},
    {"DROVER_NODE", "{node}"},
    {"DROVER_CORES", "{cores}"},
    {"DROVER_TIME_LIMIT", "{time_limit}"},
});

Placeholders placeholders_for(const Assignment& assignment, const os::Path& slot) {
  const LaunchOrder& order = assignment.order;
  const std::string shell = order.command.login_shell.value_or("");
  return {.attempt = order.attempt,
          .name = order.name,
          .queue = order.queue,
          .user = order.owner,
          .home = assignment.home,
          .shell = shell.empty() ? assignment.shell : shell,
          .server = assignment.server,
          .node = assignment.node,
          .node_file = slot / "nodes",
          .cores = order.resources.cores,
          .time_limit = order.time_limit};
}

std::vector<std::string> environment_for(const Environment& wanted, const Placeholders& values,
                                         const std::string& mark) {
  std::map<std::string_view, std::string> variables;
  for (const auto& [name, value, is_template] : wanted.variables) {
    variables[name] = is_template ? fill_template(value, values) : value;
  }
  for (const auto& [name, pattern] : kJobVariables) {
    // One that does not apply must not be inherited from the job that submitted this one.
    variables[name] = fill_template(pattern, values);
    if (variables[name].empty()) {
      variables.erase(name);
    }
  }
  variables[kMarkVariable] = mark;
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) {
    entries.push_back(std::string(name).append("=").append(value));
  }
  return entries;
}

/// A file is emptied only by its sole writer's first try, so nobody's output is ever wiped.
bool should_truncate(const AttemptId& attempt, std::string_view path) {
  return attempt.number == 1 &&
         (!attempt.job.index || uses_placeholder(path, "index") || uses_placeholder(path, "id"));
}

bool redirect(int stream, const std::string& path, bool truncate) {
  constexpr mode_t kAnyoneMayWrite = 0666;  // Before the umask.
  const int file = ::open(
      path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | (truncate ? O_TRUNC : 0),
      kAnyoneMayWrite);
  return file >= 0 && ::dup2(file, stream) >= 0;
}

bool apply_limits(const Command& command, rlim_t open_files) {
  const auto limit = [](auto resource, rlim_t value) {
    const rlimit both{value, value};
    return ::setrlimit(resource, &both) == 0;
  };
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min(files.rlim_cur, open_files);
  errno = 0;
  return ::setrlimit(RLIMIT_NOFILE, &files) == 0 &&
         (command.nice == 0 || ::nice(static_cast<int>(command.nice)) != -1 || errno == 0) &&
         (!command.max_file_size || limit(RLIMIT_FSIZE, command.max_file_size->count)) &&
         (!command.max_process_cpu ||
          limit(RLIMIT_CPU, static_cast<rlim_t>(whole_seconds(*command.max_process_cpu))));
}

}  // namespace

Result<JobStart> JobStart::prepare(const Assignment& assignment, const os::Path& slot) {
  const LaunchOrder& order = assignment.order;
  const Command& command = order.command;
  const Placeholders values = placeholders_for(assignment, slot);
  DROVER_TRY(const Environment wanted, order.environment.unpack());

  JobStart start;
  start.command_ = &command;
  start.open_files_ = assignment.open_files;
  start.environment_ = environment_for(wanted, values, assignment.record.mark);
  start.directory_ = fill_path(command.directory, values);
  start.output_ = fill_path(command.output, values);
  start.truncates_output_ = should_truncate(order.attempt, command.output);
  if (command.error) {
    start.error_ = fill_path(*command.error, values);
    start.truncates_error_ = should_truncate(order.attempt, *command.error);
  }
  if (std::ranges::any_of(wanted.variables, [](const Variable& variable) {
        return variable.is_template && uses_placeholder(variable.value, "node_file");
      })) {
    const std::vector<std::string> line_per_core(order.resources.cores, assignment.node + "\n");
    DROVER_CHECK(start.write_to_slot(values.node_file, join(line_per_core, ""), S_IRUSR));
  }
  DROVER_CHECK(start.plan_program(assignment, slot));
  return start;
}

JobStart::~JobStart() {
  for (const os::Path& file : slot_files_) {
    ::unlink(file.c_str());
  }
}

Result<> JobStart::write_to_slot(const os::Path& path, std::string_view content, mode_t mode) {
  constexpr int kFresh = O_WRONLY | O_CREAT | O_EXCL;
  slot_files_.push_back(path);
  auto file = os::open(path, kFresh, mode);
  if (!file && ::unlink(path.c_str()) == 0) {  // A supervisor that died left it behind.
    file = os::open(path, kFresh, mode);
  }
  return file.and_then(
      [&](const os::Fd& opened) { return os::write_all(opened.get(), path.native(), content); });
}

Result<> JobStart::plan_program(const Assignment& assignment, const os::Path& slot) {
  const LaunchOrder& order = assignment.order;
  arguments_ = command_->arguments;
  if (command_->script) {
    const os::Path script = slot / "script";
    DROVER_CHECK(write_to_slot(script, order.script, S_IRWXU));
    arguments_.insert(arguments_.begin(), script);
    if (order.script.starts_with("#!")) {
      interpreter_ =
          cut(trim(cut(std::string_view(order.script).substr(2), '\n').first), ' ').first;
    }
  }
  program_ = arguments_.at(0);
  if (!command_->login_shell) {
    return {};
  }
  arguments_.front() = shell_word(program_);
  program_ = placeholders_for(assignment, slot).shell;
  interpreter_.clear();
  std::string commands = join(arguments_, " ") + "\n";
  if (!program_.ends_with("csh") && !program_.ends_with("fish")) {
    // Profiles reset PATH, and a job that submits others needs to find qsub.
    commands.insert(0, fmt::format("PATH=$PATH:{}\n",
                                   shell_word(os::sibling_program("").parent_path().native())));
  }
  input_ = os::Fd(::memfd_create("commands", MFD_CLOEXEC));
  DROVER_CHECK(os::write_all(input_.get(), "the shell's input", commands));
  ::lseek(input_.get(), 0, SEEK_SET);
  arguments_ = {"-" + os::Path(program_).filename().string()};  // The dash asks for a login shell.
  return {};
}

Result<pid_t> JobStart::fork() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    return os::failure("make", "a pipe");
  }
  stumbles_ = os::Fd(ends[0]);
  const os::Fd report(ends[1]);
  std::vector<char*> arguments = os::c_strings(arguments_);
  std::vector<char*> environment = os::c_strings(environment_);
  const pid_t supervisor = ::getpid();
  const pid_t child = ::fork();
  if (child == 0) {
    become_job(supervisor, report.get(), arguments.data(), environment.data());
  }
  if (child < 0) {
    return os::failure("start", "a process");
  }
  return child;
}

void JobStart::become_job(pid_t supervisor, int report, char** arguments,
                          char** environment) const {
  using Step = Stumble::Step;
  const auto require = [report](Step step, bool worked) {
    if (!worked) {
      const Stumble stumble{step, errno};
      std::ignore = ::write(report, &stumble, sizeof stumble);
      ::_exit(kCannotExecute);
    }
  };
  ::setsid();
  // Until exec the child does not carry the mark, so only this could end it with its supervisor.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != supervisor) {
    ::_exit(kCannotExecute);
  }
  const sigset_t no_signals{};
  ::sigprocmask(SIG_SETMASK, &no_signals, nullptr);
  ::umask(command_->umask.value_or(S_IWGRP | S_IWOTH));

  require(Step::directory, ::chdir(directory_.c_str()) == 0);
  require(Step::output, redirect(STDOUT_FILENO, output_, truncates_output_));
  require(Step::error, error_ ? redirect(STDERR_FILENO, *error_, truncates_error_)
                              : ::dup2(STDOUT_FILENO, STDERR_FILENO) >= 0);
  require(Step::limits, (!input_ || ::dup2(input_.get(), STDIN_FILENO) >= 0) &&
                            apply_limits(*command_, open_files_));
  environ = environment;  // So that the job's PATH finds the program.
  ::execvp(program_.c_str(), arguments);
  require(Step::exec, false);
  __builtin_unreachable();
}

std::optional<Outcome> JobStart::failure() const {
  Stumble stumble{};
  if (::read(stumbles_.get(), &stumble, sizeof stumble) != sizeof stumble) {
    return std::nullopt;
  }
  return describe(stumble);
}

Outcome JobStart::describe(const Stumble& stumble) const {
  const auto outcome = [&](Reason reason, std::string_view verb, std::string_view object) {
    return Outcome{.reason = reason,
                   .detail = os::failure(verb, quote(object), stumble.error).value().message};
  };
  switch (stumble.step) {
    case Stumble::Step::directory:
      return outcome(Reason::bad_directory, "enter the directory", directory_);
    case Stumble::Step::output:
      return outcome(Reason::bad_output, "create the output file", output_);
    case Stumble::Step::error:
      return outcome(Reason::bad_output, "create the error file", error_.value_or(output_));
    case Stumble::Step::limits:
      return outcome(Reason::bad_command, "set the limits of", program_);
    case Stumble::Step::exec:
      break;
  }
  Outcome failed = interpreter_.empty()
                       ? outcome(Reason::bad_command, "run", program_)
                       : outcome(Reason::bad_command, "run the script with", interpreter_);
  failed.exit_code = stumble.error == ENOENT ? kNotFound : kCannotExecute;  // As a shell would.
  return failed;
}

void JobStart::leave_notice(const std::string& line) const {
  const os::Path path = os::Path(directory_) / error_.value_or(output_);
  if (const auto file = os::open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY)) {
    (void)os::write_all(file->get(), path.native(), command_->notice_prefix + line + "\n");
  }
}

}  // namespace drover
