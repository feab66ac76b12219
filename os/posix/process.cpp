#include "os/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "core/base/text.hpp"
#include "os/host.hpp"

namespace drover::os {
namespace {

int exit_code_of(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/// A zombie counts as ended only when its last thread has gone, because it holds its locks until
/// then.
bool has_ended(pid_t process) {
  const auto status = read_file(fmt::format("/proc/{}/status", process), kibibytes(64));
  return status ? status->find("\nState:\tZ") != std::string::npos &&
                      status->find("\nThreads:\t1\n") != std::string::npos
                : ::kill(process, 0) != 0 && errno == ESRCH;
}

/// Waits until the process has ended, the timeout has passed, or `stop` is readable. Returns
/// whether the process has ended. Linux before 5.3 has no pidfd, so there it polls at intervals.
bool await_end(pid_t process, Duration timeout, int stop) {
  constexpr Duration kPollInterval{10};
  const Fd handle(static_cast<int>(::syscall(__NR_pidfd_open, process, 0)));
  const SteadyTime deadline = steady_now() + timeout;
  std::array items = {pollfd{handle.get(), POLLIN, 0}, pollfd{stop, POLLIN, 0}};
  while (handle ? items[0].revents == 0 : !has_ended(process)) {
    if (items[1].revents != 0 || steady_now() > deadline) {
      return false;
    }
    ::poll(items.data(), items.size(),
           poll_timeout_ms(handle ? deadline : std::min(deadline, steady_now() + kPollInterval)));
  }
  return true;
}

}  // namespace

Path sibling_program(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

std::optional<int> reap(pid_t child, bool block) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(::waitpid(child, &status, block ? 0 : WNOHANG)) != child) {
    return std::nullopt;
  }
  return exit_code_of(status);
}

std::optional<std::pair<pid_t, int>> reap_any() {
  int status = 0;
  const pid_t child = ::waitpid(-1, &status, WNOHANG);
  return child > 0 ? std::optional(std::pair(child, exit_code_of(status))) : std::nullopt;
}

std::vector<std::string> own_environment() {
  std::vector<std::string> entries;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    entries.emplace_back(*entry);
  }
  return entries;
}

bool signal_and_await(pid_t process, int signal, Duration timeout) {
  return ::kill(process, signal) == 0 ? await_end(process, timeout, -1) : errno == ESRCH;
}

Fd signal_descriptor(std::initializer_list<int> signals) {
  sigset_t set{};
  for (const int signal : signals) {
    ::sigaddset(&set, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return Fd(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
}

std::optional<int> next_signal(const Fd& signals) {
  signalfd_siginfo signal{};
  return ::read(signals.get(), &signal, sizeof signal) > 0 ? std::optional<int>(signal.ssi_signo)
                                                           : std::nullopt;
}

uint64_t raise_open_file_limit() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  static const uint64_t kOriginal = files.rlim_cur;
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  return kOriginal;
}

Fd become_daemon() {
  ::umask(S_IRWXG | S_IRWXO);
  raise_open_file_limit();
  std::signal(SIGPIPE, SIG_IGN);
  return signal_descriptor({SIGTERM, SIGINT});
}

std::optional<Path> find_program(const std::string& name, std::string_view folders) {
  for (const std::string_view folder : split(folders, ':')) {
    if (Path path = Path(folder) / name; path.is_absolute() && ::access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return std::nullopt;
}

std::optional<int> reap_within(pid_t child, Duration timeout, int stop) {
  if (await_end(child, timeout, stop)) {
    return reap(child, true);
  }
  ::kill(-child, SIGKILL);
  reap(child, true);
  return std::nullopt;
}

}  // namespace drover::os
