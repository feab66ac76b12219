#include "agent/supervisor/posix/vfork.hpp"

#include <linux/futex.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <ctime>

#include "core/base/units.hpp"
#include "os/process.hpp"

namespace drover {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kHasVfork = false;
#else
constexpr bool kHasVfork = true;
#endif

#ifdef __x86_64__
/// Calls clone3, and has the child call `entry` on its new stack. The C library has no such call,
/// and its clone() cannot start a process in a cgroup.
bool clone_into_cgroup(clone_args& options, int (*entry)(void*)) {
  int64_t result = __NR_clone3;  // NOLINT(misc-const-correctness): the system call sets it.
  asm volatile(                  // NOLINT(hicpp-no-assembler)
      "syscall\n"
      "test %%rax, %%rax\n"
      "jnz 1f\n"
      "call *%%rdx\n"
      "ud2\n"
      "1:"
      : "+a"(result)
      : "D"(&options), "S"(sizeof options), "d"(entry)
      : "rcx", "r11", "cc", "memory");
  return result > 0;
}
#else
bool clone_into_cgroup(clone_args& /*options*/, int (* /*entry*/)(void*)) { return false; }
#endif

/// The longest that the supervisor waits for each step of a child.
constexpr Duration kVforkPatience{200};

/// Linux counts the peak of the shared memory as the child's own. So a supervisor that a large
/// script has once made larger than this goes back to forking.
constexpr Bytes kLargestSharedPeak = mebibytes(6);

bool is_small() {
  rusage used{};
  return ::getrusage(RUSAGE_SELF, &used) == 0 &&
         kibibytes(static_cast<uint64_t>(used.ru_maxrss)) <= kLargestSharedPeak;
}

/// The thread that starts the children. A child uses its thread-local storage, and so its errno.
/// The thread takes no lock, so the supervisor can still fork.
class VforkThread {
 public:
  /// The thread lasts as long as the process, because its end would kill a child that has asked to
  /// die with its parent.
  static VforkThread& instance() {
    static VforkThread thread;
    return thread;
  }

  std::optional<pid_t> start(VforkTask& task, std::optional<int> cgroup) {
    is_busy_ = is_busy_ && is_finished_.exchange(0) == 0;
    if (!is_running_ || is_busy_) {
      return std::nullopt;
    }
    task_ = &task;
    cgroup_ = cgroup;
    child_ = 0;
    is_decided_ = false;
    ::sem_post(&ordered_);
    do {
      is_busy_ = !await_finish();
    } while (is_busy_ && child_ == 0);
    const pid_t child = child_;
    if (is_decided_.exchange(true)) {
      return child;
    }
    if (child > 0) {
      // It is reaped if possible, because it counts against the job's limit on processes.
      os::signal_and_await(child, SIGKILL, kVforkPatience);
      os::reap(child, false);
    }
    return std::nullopt;
  }

  bool commit() { return !is_decided_.exchange(true); }

 private:
  /// execvpe() may copy a pointer for each argument onto the stack. Only the pages in use cost
  /// memory.
  static constexpr size_t kStackBytes = mebibytes(8).count;

  VforkThread()
      : stack_(::mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0)) {
    ::sem_init(&ordered_, 0, 0);
    // A huge page in either stack would add 2 MiB to each supervisor.
    ::madvise(stack_, kStackBytes, MADV_NOHUGEPAGE);
    pthread_attr_t small{};
    ::pthread_attr_init(&small);
    ::pthread_attr_setstacksize(&small, kibibytes(256).count);
    pthread_t thread{};
    is_running_ = stack_ != MAP_FAILED && ::mprotect(stack_, 1, PROT_NONE) == 0 &&
                  ::pthread_create(&thread, &small, serve, this) == 0;
    ::pthread_attr_destroy(&small);
  }

  static void* serve(void* self) {
    auto& thread = *static_cast<VforkThread*>(self);
    while (TEMP_FAILURE_RETRY(::sem_wait(&thread.ordered_)) == 0) {
      if (!thread.clone_child()) {
        thread.child_ = -1;
      }
      thread.is_finished_ = 1;
      ::syscall(SYS_futex, &thread.is_finished_, FUTEX_WAKE_PRIVATE, 1);
    }
    return nullptr;
  }

  bool clone_child() {
    constexpr int kFlags = CLONE_VM | CLONE_VFORK | CLONE_PARENT_SETTID;
    const auto entry = [](void* /*unused*/) {
      instance().task_->run_in_shared_memory();
      return 0;
    };
    if (!cgroup_) {
      return ::clone(entry, static_cast<char*>(stack_) + kStackBytes, kFlags | SIGCHLD, nullptr,
                     &child_) > 0;
    }
    clone_args options{.flags = kFlags | CLONE_INTO_CGROUP,
                       .parent_tid = reinterpret_cast<uintptr_t>(&child_),
                       .exit_signal = SIGCHLD,
                       .stack = reinterpret_cast<uintptr_t>(stack_),
                       .stack_size = kStackBytes,
                       .cgroup = static_cast<uint64_t>(*cgroup_)};
    return clone_into_cgroup(options, entry);
  }

  /// This uses a futex, because before glibc 2.30 a semaphore can only wait by the wall clock.
  bool await_finish() {
    const timespec patience{0, std::chrono::nanoseconds(kVforkPatience).count()};
    while (is_finished_.exchange(0) == 0) {
      if (::syscall(SYS_futex, &is_finished_, FUTEX_WAIT_PRIVATE, 0, &patience) != 0 &&
          errno == ETIMEDOUT) {
        return false;
      }
    }
    return true;
  }

  void* stack_;
  sem_t ordered_{};
  std::atomic<uint32_t> is_finished_ =
      0;  ///< It is set when the child has called exec, or has exited.
  bool is_running_ = false;
  bool is_busy_ = false;
  VforkTask* task_ = nullptr;
  std::optional<int> cgroup_;
  std::atomic<pid_t> child_ = 0;  ///< The kernel sets it before the child runs.
  /// Whichever of the child and the supervisor sets this first decides whether the child goes on.
  std::atomic<bool> is_decided_ = false;
};

}  // namespace

std::optional<pid_t> try_vfork(VforkTask& task, std::optional<int> cgroup) {
  return kHasVfork && is_small() ? VforkThread::instance().start(task, cgroup) : std::nullopt;
}

void commit_vfork() {
  if (!VforkThread::instance().commit()) {
    ::_exit(0);
  }
}

bool become_after_vfork(const os::Identity& identity) {
  // These are system calls, because the C library's would change the supervisor's threads too. The
  // saved id stays root's, which bars the user from tracing the child, until the memory is marked
  // as private. The kernel leaves that mark to fs.suid_dumpable whenever the effective id changes.
  const auto& [account, uid, gid, groups] = identity;
  return ::syscall(SYS_setgroups, groups.size(), groups.data()) == 0 &&
         ::syscall(SYS_setresgid, gid, gid, gid) == 0 &&
         ::syscall(SYS_setresuid, uid, uid, 0) == 0 && ::prctl(PR_SET_DUMPABLE, 0) == 0 &&
         ::syscall(SYS_setresuid, uid, uid, uid) == 0;
}

}  // namespace drover
