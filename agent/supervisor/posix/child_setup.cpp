#include "agent/supervisor/posix/child_setup.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>

#include "agent/slot/posix/process_table.hpp"
#include "agent/slot/posix/resource_limits.hpp"
#include "agent/supervisor/process_tree.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "os/file_systems.hpp"
#include "os/process.hpp"

namespace drover {
namespace {

/// No template can stand for the process's id, so a job asks for it with an empty variable.
constexpr std::string_view kOwnPidSetting = "SLURM_TASK_PID=";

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

/// Compares the files themselves, because two different paths may lead to one file.
bool is_standard_output(const std::string& path) {
  struct stat named{};
  struct stat output{};
  return ::stat(path.c_str(), &named) == 0 && ::fstat(STDOUT_FILENO, &output) == 0 &&
         S_ISREG(named.st_mode) && named.st_dev == output.st_dev && named.st_ino == output.st_ino;
}

bool is_spooled(const OutputTarget& to, const os::Path& folder) {
  return to.spool_file && !(to.may_be_shared && os::is_on_network(folder));
}

void make_spool_folder(const os::Path& folder) {
  const mode_t mask = ::umask(0);
  ::mkdir(folder.c_str(), S_IRWXU);
  ::umask(mask);
}

StreamFiles::Note note_for(Stream stream, const OutputTarget& to, bool spools, uint64_t begin) {
  // If spooled output will be added to a file, only the host that takes delivery knows what that
  // file will hold.
  return {begin, stream, spools, !spools || to.plan.mode == OutputPlan::Mode::truncate};
}

int descriptor_of(Stream stream) { return stream == Stream::error ? STDERR_FILENO : STDOUT_FILENO; }

/// Does what execvpe() does, but searches `folders`, and not the supervisor's PATH.
void execute_from(std::string_view folders, const std::string& name, char* const* arguments,
                  char* const* environment) {
  if (name.empty() || name.find('/') != std::string::npos) {
    ::execvpe(name.c_str(), arguments, environment);
    return;
  }
  int error = ENOENT;
  for (std::optional<std::string_view> rest = folders; rest;) {
    const auto [folder, others] = cut(*rest, ':');
    rest = others;
    std::array<char, PATH_MAX> path{};
    if (fmt::format_to_n(path.data(), path.size(), "{}/{}", folder.empty() ? "." : folder, name)
            .size >= path.size()) {
      continue;
    }
    ::execvpe(path.data(), arguments, environment);
    if (errno == EACCES) {
      error = EACCES;
    } else if (errno != ENOENT && errno != ENOTDIR && errno != ESTALE && errno != ENODEV &&
               errno != ETIMEDOUT) {
      return;
    }
  }
  errno = error;
}

}  // namespace

ChildSetup::Paths::Paths(const std::optional<OutputTarget>& to) {
  if (to) {
    file = to->path;
    folder = file.parent_path();
    spool_folder = to->spool_file ? to->spool_file->parent_path() : os::Path();
  }
}

ChildSetup::ChildSetup(const Program& program, int report)
    : program_(&program),
      report_(report),
      supervisor_(::getpid()),
      arguments_(os::c_strings(program.arguments)),
      environment_(os::c_strings(program.environment)),
      output_(program.output),
      error_(program.error) {
  constexpr std::string_view kPath = "PATH=";
  for (size_t i = 0; i < program.environment.size(); ++i) {
    if (const std::string_view setting = program.environment[i]; setting == kOwnPidSetting) {
      environment_[i] = own_pid_.data();
    } else if (setting.starts_with(kPath)) {
      search_path_ = setting.substr(kPath.size());
    }
  }
}

bool ChildSetup::suits_shared_memory() const {
  const auto may_be_new = [](const std::optional<OutputTarget>& to) {
    return !to || (to->plan.mode != OutputPlan::Mode::share && !to->is_spool_full);
  };
  // An input file exists already, and could be one in /proc that shows the shared memory.
  return program_->input_path.empty() && may_be_new(program_->output) &&
         may_be_new(program_->error);
}

void ChildSetup::run_in_shared_memory() {
  const Program& program = *program_;
  enter(become_after_vfork);
  connect_descriptors();
  {
    const NewFile output = program.output ? create(*program.output, output_) : NewFile{};
    const bool has_error_file =
        program.error && (!program.output || output_.file != error_.file || output.is_spooled);
    const NewFile error = has_error_file ? create(*program.error, error_) : NewFile{};
    commit_vfork();
    if (program.output) {
      adopt(Stream::output, *program.output, output);
    }
    if (has_error_file) {
      adopt(Stream::error, *program.error, error);
    } else {
      require(Step::setup, ::dup2(STDOUT_FILENO, STDERR_FILENO) >= 0);
    }
  }
  execute();
}

void ChildSetup::run_after_fork() {
  enter(os::become);
  connect_descriptors();
  connect_streams();
  execute();
}

void ChildSetup::require(Step step, bool worked) const {
  if (!worked) {
    const SetupFailure setup_failure{step, errno};
    std::ignore = ::write(report_, &setup_failure, sizeof setup_failure);
    ::_exit(kExitCannotExecute);
  }
}

void ChildSetup::enter(bool (*become)(const os::Identity&)) const {
  const Program& program = *program_;
  ::setsid();
  for (const int task_list : program.cgroup.task_lists) {
    require(Step::setup, ::write(task_list, "0", 1) == 1);
  }
  if (program.is_first_oom_victim) {
    make_first_oom_victim(::getpid());
  }
  require(Step::setup, (program.cpus.empty() || bind_to(0, program.cpus)) &&
                           (program.identity == nullptr || become(*program.identity)));
  // The child has no mark in its environment until exec, so it could not be found if its
  // supervisor died now. This has the kernel kill it in that case.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != supervisor_) {
    ::_exit(kExitCannotExecute);
  }
  const sigset_t no_signals{};
  ::sigprocmask(SIG_SETMASK, &no_signals, nullptr);
  constexpr mode_t kUsualMask = S_IWGRP | S_IWOTH;
  ::umask(program.limits == nullptr ? kUsualMask : program.limits->umask.value_or(kUsualMask));
  require(Step::directory, ::chdir(program.directory.c_str()) == 0);
}

void ChildSetup::connect_descriptors() const {
  const Program& program = *program_;
  require(Step::setup,
          (program.input == nullptr || ::dup2(program.input->get(), STDIN_FILENO) >= 0) &&
              (program.capture == nullptr || ::dup2(program.capture->get(), STDOUT_FILENO) >= 0));
}

void ChildSetup::connect_streams() const {
  const Program& program = *program_;
  if (program.output) {
    redirect(Stream::output, *program.output, output_);
  }
  if (program.error && !is_standard_output(program.error->path)) {
    redirect(Stream::error, *program.error, error_);
  } else {
    require(Step::setup, ::dup2(STDOUT_FILENO, STDERR_FILENO) >= 0);
  }
  if (!program.input_path.empty()) {
    const os::Fd file = os::try_open(program.input_path, O_RDONLY | O_NOCTTY, 0);
    require(Step::input, file && ::dup2(file.get(), STDIN_FILENO) >= 0);
  }
}

void ChildSetup::redirect(Stream stream, const OutputTarget& to, const Paths& paths) const {
  const bool spools = is_spooled(to, paths.folder);
  os::OpenOutput opened =
      spools ? open_spool_file(to, paths) : os::open_output(paths.file, to.plan);
  require(stream == Stream::error ? Step::error : Step::output,
          opened.file && ::dup2(opened.file.get(), descriptor_of(stream)) >= 0);
  if (program_->files != nullptr && to.path != kNoOutput) {
    if (to.is_held_back && to.plan.mode == OutputPlan::Mode::share) {
      opened.share = os::announce_writer(paths.file, to.plan);
    }
    program_->files->send(opened.file, opened.path, opened.share,
                          note_for(stream, to, spools, opened.begin));
  }
}

os::OpenOutput ChildSetup::open_spool_file(const OutputTarget& to, const Paths& paths) const {
  require(Step::kept_bound, !to.is_spool_full);
  make_spool_folder(paths.spool_folder);
  const int flags = to.plan.mode == OutputPlan::Mode::truncate ? O_TRUNC : 0;
  os::Fd file = os::try_open(to.spool_file.value(),
                             O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | flags, DEFFILEMODE);
  require(Step::spool_file, static_cast<bool>(file));
  return {std::move(file), to.spool_file.value()};
}

ChildSetup::NewFile ChildSetup::create(const OutputTarget& to, const Paths& paths) {
  const bool spools = is_spooled(to, paths.folder);
  if (spools) {
    make_spool_folder(paths.spool_folder);
  }
  const os::Path& path = spools ? to.spool_file.value() : paths.file;
  os::Fd file =
      spools || !os::needs_list(paths.folder, to.plan) ? os::create_output(path) : os::Fd();
  if (!file) {
    ::_exit(0);  // The forked child deals with what is there, or says what is wrong.
  }
  return {std::move(file), &path, spools};
}

void ChildSetup::adopt(Stream stream, const OutputTarget& to, const NewFile& created) const {
  require(Step::setup, ::dup2(created.file.get(), descriptor_of(stream)) >= 0);
  if (program_->files != nullptr && to.path != kNoOutput) {
    program_->files->send(created.file, *created.path, {},
                          note_for(stream, to, created.is_spooled, 0));
  }
}

void ChildSetup::execute() {
  require(Step::limits, program_->limits == nullptr || apply_limits(*program_));
  fmt::format_to(own_pid_.data(), "{}{}", kOwnPidSetting, ::getpid());
  execute_from(search_path_, program_->path, arguments_.data(), environment_.data());
  require(Step::exec, false);
  DROVER_UNREACHABLE();
}

}  // namespace drover
