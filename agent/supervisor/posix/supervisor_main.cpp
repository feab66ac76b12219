// drover-supervisor holds one attempt at a time: it starts it, enforces its limits and its lease,
// and writes its result to the spool. Without an agent it finishes the attempt in hand and then
// exits. An agent that restarts connects to it again.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "agent/slot/posix/process_table.hpp"
#include "agent/supervisor/posix/supervision.hpp"
#include "os/accounts.hpp"
#include "os/process.hpp"

namespace drover {
namespace {

/// Returns in a child, which is the supervisor. The parent stays behind to kill all that the child
/// leaves if it dies: with no agent there, nothing else would keep that from running twice.
void leave_reaper() {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t supervisor = ::fork();
  if (supervisor <= 0) {
    return;
  }
  ::prctl(PR_SET_NAME, "drover-reaper");
  ::close(kListenerDescriptor);  // Or an agent would take this process for the supervisor.
  ::close(kRecordDescriptor);
  os::reap(supervisor, true);
  for (pid_t ended = 0; ended >= 0; ended = ::waitpid(-1, nullptr, __WALL)) {
    kill_descendants();
    while (os::reap_any()) {
      // They are collected at once, since each look for more is slow.
    }
  }
  ::_exit(0);
}

int serve(const os::Path& slot) {
  leave_reaper();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::fcntl(kListenerDescriptor, F_SETFD, FD_CLOEXEC);
  ::fcntl(kRecordDescriptor, F_SETFD, FD_CLOEXEC);
  AgentSocket connection;
  while (Assignment* assignment = connection.next_assignment()) {
    SlotRecord& record = assignment->record;
    record.result = supervise(slot, connection);
    (void)write_record(kRecordDescriptor, record);  // If that failed, the agent is the one hope.
    connection.report(*record.result);
  }
  return 0;
}

/// Tidies up after a supervisor that died.
int run_as(const std::string& user, char** command) {
  const auto owner = os::identity_to_assume(user, true);
  if (owner && (!*owner || os::become(**owner))) {
    ::execv(command[0], command);
  }
  return 1;
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) try {
  if (argc >= 4 && argv[1] == drover::kAsUserVerb) {
    return drover::run_as(argv[2], argv + 3);
  }
  if (argc != 2 || ::fcntl(drover::kRecordDescriptor, F_GETFD) < 0) {
    std::fputs("drover-supervisor is started by drover-agent, not by hand\n", stderr);
    return 2;
  }
  return drover::serve(argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "drover-supervisor: %s\n", error.what());
  return 1;
}
