#include "agent/supervisor/posix/child.hpp"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "agent/supervisor/posix/vfork.hpp"
#include "agent/supervisor/process_tree.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

/// Starting a process in a cgroup is much quicker than moving it there afterwards.
pid_t fork_into(std::optional<int> cgroup) {
  if (!cgroup) {
    return ::fork();
  }
  clone_args clone_options{
      .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = static_cast<uint64_t>(*cgroup)};
  return static_cast<pid_t>(::syscall(__NR_clone3, &clone_options, sizeof clone_options));
}

}  // namespace

Result<Child> Child::start(const Program& program) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    return os::failure("make", "a pipe");
  }
  os::Fd failure_pipe(ends[0]);
  const os::Fd report(ends[1]);
  auto setup = std::make_unique<ChildSetup>(program, report.get());
  if (program.may_share_memory && setup->suits_shared_memory()) {
    if (const std::optional<pid_t> child = try_vfork(*setup, program.cgroup.folder)) {
      return Child(program, *child, std::move(failure_pipe), std::move(setup));
    }
    // That child may have reported a failure, which the next one need not meet.
    SetupFailure earlier{};
    std::ignore = ::read(failure_pipe.get(), &earlier, sizeof earlier);
  }
  const pid_t child = fork_into(program.cgroup.folder);
  if (child == 0) {
    setup->run_after_fork();
  }
  if (child < 0) {
    return os::failure("start", "a process");
  }
  return Child(program, child, std::move(failure_pipe), std::move(setup));
}

std::optional<Outcome> Child::failure() const {
  using Step = SetupFailure::Step;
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
