#include "agent/supervisor/posix/child.hpp"

#include <fcntl.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "agent/slot/posix/process_table.hpp"
#include "agent/slot/posix/resource_limits.hpp"
#include "agent/supervisor/process_tree.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "os/file_systems.hpp"
#include "os/output_file.hpp"
#include "os/process.hpp"

namespace drover {
namespace {

/// What the child reports through a pipe when a step before exec fails.
struct SetupFailure {
  enum class Step : uint8_t {
    setup,
    directory,
    input,
    spool_file,
    kept_bound,
    output,
    error,
    limits,
    exec
  } step;
  int error;
};
using Step = SetupFailure::Step;

bool set_limit(decltype(RLIMIT_CPU) resource, rlim_t value) {
  const rlimit both{value, value};
  return ::setrlimit(resource, &both) == 0;
}

bool apply_limits(const Program& program) {
  const Command& command = *program.limits;
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min<rlim_t>(files.rlim_cur, program.open_files);
  errno = 0;
  return ::setrlimit(RLIMIT_NOFILE, &files) == 0 &&
         (command.nice == 0 || ::nice(static_cast<int>(command.nice)) != -1 || errno == 0) &&
         apply_process_limits(command.limits, program.host_limits) &&
         (!command.max_file_size || set_limit(RLIMIT_FSIZE, command.max_file_size->count)) &&
         (!command.max_process_cpu ||
          set_limit(RLIMIT_CPU, static_cast<rlim_t>(whole_seconds(*command.max_process_cpu))));
}

/// The steps that the child process takes between fork and exec.
class ChildSetup {
 public:
  /// Construct it before the fork, because each page that the child writes to has to be copied
  /// first.
  ChildSetup(const Program& program, int report)
      : program_(&program),
        report_(report),
        arguments_(os::c_strings(program.arguments)),
        environment_(os::c_strings(program.environment)) {}

  [[noreturn]] void run(pid_t supervisor) {
    const Program& program = *program_;
    ::setsid();
    require(Step::setup, (program.cpus.empty() || bind_to(0, program.cpus)) &&
                             (program.identity == nullptr || os::become(*program.identity)));
    // The child has no mark in its environment until exec, so it could not be found if its
    // supervisor died now. This has the kernel kill it in that case.
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != supervisor) {
      ::_exit(kExitCannotExecute);
    }
    const sigset_t no_signals{};
    ::sigprocmask(SIG_SETMASK, &no_signals, nullptr);
    constexpr mode_t kUsualMask = S_IWGRP | S_IWOTH;
    ::umask(program.limits == nullptr ? kUsualMask : program.limits->umask.value_or(kUsualMask));
    require(Step::directory, ::chdir(program.directory.c_str()) == 0);
    connect_streams();
    require(Step::limits, program.limits == nullptr || apply_limits(program));
    fill_own_pid();
    // execvp() must search the job's PATH, and not the supervisor's.
    environ = environment_.data();
    ::execvp(program.path.c_str(), arguments_.data());
    require(Step::exec, false);
    DROVER_UNREACHABLE();
  }

 private:
  void require(Step step, bool worked) const {
    if (!worked) {
      const SetupFailure setup_failure{step, errno};
      std::ignore = ::write(report_, &setup_failure, sizeof setup_failure);
      ::_exit(kExitCannotExecute);
    }
  }

  /// No template can stand for the process's id, so a job asks for it with an empty variable.
  void fill_own_pid() {
    constexpr std::string_view kSetting = "SLURM_TASK_PID=";
    const std::vector<std::string>& settings = program_->environment;
    if (const auto found = std::ranges::find(settings, kSetting); found != settings.end()) {
      fmt::format_to(own_pid_.data(), "{}{}", kSetting, ::getpid());
      environment_[static_cast<size_t>(found - settings.begin())] = own_pid_.data();
    }
  }

  /// Compares the files themselves, because two different paths may lead to one file.
  static bool is_standard_output(const std::string& path) {
    struct stat named{};
    struct stat output{};
    return ::stat(path.c_str(), &named) == 0 && ::fstat(STDOUT_FILENO, &output) == 0 &&
           S_ISREG(named.st_mode) && named.st_dev == output.st_dev && named.st_ino == output.st_ino;
  }

  void connect_streams() const {
    const Program& program = *program_;
    require(Step::setup,
            (program.input == nullptr || ::dup2(program.input->get(), STDIN_FILENO) >= 0) &&
                (program.capture == nullptr || ::dup2(program.capture->get(), STDOUT_FILENO) >= 0));
    if (program.output) {
      redirect(Stream::output, *program.output);
    }
    if (program.error && !is_standard_output(program.error->path)) {
      redirect(Stream::error, *program.error);
    } else {
      require(Step::setup, ::dup2(STDOUT_FILENO, STDERR_FILENO) >= 0);
    }
    if (!program.input_path.empty()) {
      const os::Fd file = os::try_open(program.input_path, O_RDONLY | O_NOCTTY, 0);
      require(Step::input, file && ::dup2(file.get(), STDIN_FILENO) >= 0);
    }
  }

  void redirect(Stream stream, const OutputTarget& to) const {
    const bool is_error = stream == Stream::error;
    const bool is_spooled =
        to.spool_file && !(to.may_be_shared && os::is_on_network(os::Path(to.path).parent_path()));
    os::OpenOutput opened = is_spooled ? open_spool_file(to) : os::open_output(to.path, to.plan);
    require(
        is_error ? Step::error : Step::output,
        opened.file && ::dup2(opened.file.get(), is_error ? STDERR_FILENO : STDOUT_FILENO) >= 0);
    if (program_->files != nullptr && to.path != kNoOutput) {
      if (to.is_held_back && to.plan.mode == OutputPlan::Mode::share) {
        opened.share = os::announce_writer(to.path, to.plan);
      }
      // If spooled output will be added to a file, only the host that takes delivery knows what
      // that file will hold.
      const bool is_whole = !is_spooled || to.plan.mode == OutputPlan::Mode::truncate;
      program_->files->send(opened, {opened.begin, stream, is_spooled, is_whole});
    }
  }

  [[nodiscard]] os::OpenOutput open_spool_file(const OutputTarget& to) const {
    require(Step::kept_bound, !to.is_spool_full);
    const mode_t mask = ::umask(0);
    ::mkdir(to.spool_file->parent_path().c_str(), S_IRWXU);
    ::umask(mask);
    const int flags = to.plan.mode == OutputPlan::Mode::truncate ? O_TRUNC : 0;
    os::Fd file =
        os::try_open(*to.spool_file, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | flags, DEFFILEMODE);
    require(Step::spool_file, static_cast<bool>(file));
    return {std::move(file), *to.spool_file};
  }

  const Program* program_;
  int report_;
  std::vector<char*> arguments_;
  std::vector<char*> environment_;
  std::array<char, 32> own_pid_{};
};

/// Starting a process in a cgroup is much quicker than moving it there afterwards.
pid_t fork_into(std::optional<int> cgroup) {
  if (!cgroup) {
    return ::fork();
  }
  clone_args clone_options{
      .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = static_cast<uint64_t>(*cgroup)};
  return static_cast<pid_t>(::syscall(SYS_clone3, &clone_options, sizeof clone_options));
}

}  // namespace

Result<Child> Child::start(const Program& program) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    return os::failure("make", "a pipe");
  }
  os::Fd failure_pipe(ends[0]);
  const os::Fd report(ends[1]);
  const pid_t supervisor = ::getpid();
  ChildSetup setup(program, report.get());
  const pid_t child = fork_into(program.cgroup);
  if (child == 0) {
    setup.run(supervisor);
  }
  if (child < 0) {
    return os::failure("start", "a process");
  }
  return Child(program, child, std::move(failure_pipe));
}

std::optional<Outcome> Child::failure() const {
  SetupFailure setup_failure{};
  if (::read(failure_pipe_.get(), &setup_failure, sizeof setup_failure) != sizeof setup_failure) {
    return std::nullopt;
  }
  const Program& program = *program_;
  const auto outcome = [&](Reason reason, std::string_view verb, std::string_view object) {
    return Outcome{.reason = reason,
                   .detail = os::failure(verb, quote(object), setup_failure.error).value().message};
  };
  switch (setup_failure.step) {
    case Step::setup:
      return outcome(Reason::node_fault, "set the user and processors of", program.path);
    case Step::spool_file:
      // Only a full or read-only disk is blamed on the node. The folder belongs to the user, who
      // must not be able to make the node look faulty.
      return outcome(setup_failure.error == ENOSPC || setup_failure.error == EROFS
                         ? Reason::node_fault
                         : Reason::bad_output,
                     "spool the output for", program.output.value().path);
    case Step::kept_bound:
      return Outcome{.reason = Reason::bad_output,
                     .detail =
                         "its node already holds as much of your undelivered output as it may "
                         "(kept_per_user); collect that with 'drover fetch'"};
    case Step::directory:
      return outcome(Reason::bad_directory, "enter the directory", program.directory);
    case Step::input:
      return outcome(Reason::bad_command, "open the input file", program.input_path);
    case Step::output:
      return outcome(Reason::bad_output, "create the output file", program.output.value().path);
    case Step::error:
      return outcome(Reason::bad_output, "create the error file", program.error.value().path);
    case Step::limits:
      return outcome(Reason::bad_command, "set the limits of", program.path);
    case Step::exec:
      break;
  }
  Outcome failed = program.interpreter.empty()
                       ? outcome(Reason::bad_command, "run", program.path)
                       : outcome(Reason::bad_command, "run the script with", program.interpreter);
  // These are the codes that a shell would give.
  failed.exit_code = setup_failure.error == ENOENT ? kExitNotFound : kExitCannotExecute;
  return failed;
}

}  // namespace drover
