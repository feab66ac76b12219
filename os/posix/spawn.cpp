// Starts programs. posix_spawn() cannot change the directory or close all other descriptors before
// glibc 2.34, so this does the same work with vfork().

#include <dirent.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "core/base/text.hpp"
#include "os/process.hpp"

namespace drover::os {
namespace {

/// All that the child needs. It shares the parent's memory, so it must not allocate.
struct SpawnPlan {
  std::vector<char*> arguments;
  char* const* environment = nullptr;
  /// Copies with numbers above every target, so that placing one cannot overwrite another.
  std::vector<Fd> sources;
  const char* nowhere = nullptr;
  const char* directory = nullptr;
  Fd report;
};

/// These are system calls, because the C library's refuse the two signals that it uses itself.
void reset_signals() {
  constexpr int kSignals = 64;
  const std::array<uint64_t, 4> zeros{};  // The default action, and an empty set.
  for (int signal = 1; signal <= kSignals; ++signal) {
    ::syscall(SYS_rt_sigaction, signal, zeros.data(), nullptr, sizeof(uint64_t));
  }
  ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, zeros.data(), nullptr, sizeof(uint64_t));
}

/// Linux before 5.11 has no call for this, so there it goes through the open descriptors.
bool close_on_exec_from(int first) {
  if (::syscall(__NR_close_range, first, ~0U, CLOSE_RANGE_CLOEXEC) == 0) {
    return true;
  }
  const int folder = ::open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  alignas(dirent64) std::array<char, 4096> entries{};
  int64_t size = 0;
  while ((size = ::syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0) {
    for (int64_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + offset);
      if (const int number = parse_integer<int>(entry->d_name).value_or(-1); number >= first) {
        ::fcntl(number, F_SETFD, FD_CLOEXEC);
      }
      offset += entry->d_reclen;
    }
  }
  return size == 0;
}

bool place_descriptors(const SpawnPlan& plan) {
  int target = 0;
  for (const Fd& source : plan.sources) {
    const int opened = source ? source.get() : ::open(plan.nowhere, O_RDWR | O_CLOEXEC);
    if ((opened == target ? ::fcntl(target, F_SETFD, 0) : ::dup2(opened, target)) < 0 ||
        opened < 0) {
      return false;
    }
    ++target;
  }
  return close_on_exec_from(target);
}

[[noreturn]] void run_child(const SpawnPlan& plan) {
  reset_signals();
  // The session comes first, so that opening a terminal makes it the controlling one.
  if (::setsid() >= 0 && place_descriptors(plan) && ::chdir(plan.directory) == 0) {
    ::execvpe(plan.arguments[0], plan.arguments.data(), plan.environment);
  }
  const int error = errno;
  std::ignore = ::write(plan.report.get(), &error, sizeof error);
  ::_exit(1);
}

/// No handler may run in the child, so all signals are blocked until it has reset them.
[[gnu::noinline]] pid_t start_child(const SpawnPlan& plan) {
  sigset_t all{};
  sigset_t before{};
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t child =
      ::vfork();  // NOLINT(bugprone-unsafe-functions,clang-analyzer-security.insecureAPI.vfork)
  if (child == 0) {
    run_child(plan);  // NOLINT(clang-analyzer-unix.Vfork): it only makes system calls.
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return child;
}

}  // namespace

Result<pid_t> spawn(const Spawn& what) {
  const std::string& program = what.arguments.front();
  const auto copy = [&](int source) {
    return Fd(::fcntl(source, F_DUPFD_CLOEXEC, static_cast<int>(what.descriptors.size())));
  };
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return failure("start", program);
  }
  const Fd failures(ends[0]);
  const auto environment = what.environment ? c_strings(*what.environment) : std::vector<char*>();
  SpawnPlan plan{.arguments = c_strings(what.arguments),
                 .environment = what.environment ? environment.data() : environ,
                 .nowhere = what.terminal ? what.terminal->c_str() : "/dev/null",
                 .directory = what.directory.c_str(),
                 .report = copy(Fd(ends[1]).get())};
  bool has_all = static_cast<bool>(plan.report);
  for (const int source : what.descriptors) {
    has_all =
        has_all && (plan.sources.emplace_back(source < 0 ? Fd() : copy(source)) || source < 0);
  }
  const pid_t child = has_all ? start_child(plan) : -1;
  if (child < 0) {
    return failure("start", program);
  }
  plan.report = Fd();
  if (int error = 0; TEMP_FAILURE_RETRY(::read(failures.get(), &error, sizeof error)) > 0) {
    reap(child, true);
    return failure("start", program, error);
  }
  return child;
}

}  // namespace drover::os
