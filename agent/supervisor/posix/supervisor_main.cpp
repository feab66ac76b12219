// drover-supervisor runs one attempt at a time. It starts the attempt, enforces its limits and its
// lease, and writes its result to the spool. If the agent goes, it finishes the current attempt and
// then exits. An agent that restarts connects to it again.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "agent/slot/posix/process_table.hpp"
#include "agent/supervisor/posix/script_file.hpp"
#include "agent/supervisor/posix/supervision.hpp"
#include "os/accounts.hpp"
#include "os/process.hpp"

namespace drover {
namespace {

/// Forks, and returns only in the child, which becomes the supervisor. The parent stays behind to
/// kill the job's processes if the supervisor dies. With no agent running, nothing else would keep
/// the job from running twice.
void leave_reaper() {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t supervisor = ::fork();
  if (supervisor <= 0) {
    return;
  }
  ::prctl(PR_SET_NAME, "drover-reaper");
  // If it kept the socket, an agent would mistake this process for the supervisor.
  ::close(kListenerDescriptor);
  ::close(kRecordDescriptor);
  os::reap(supervisor, true);
  for (pid_t ended = 0; ended >= 0; ended = ::waitpid(-1, nullptr, __WALL)) {
    kill_descendants();
    while (os::reap_any()) {
      // All that have exited are reaped here, because each search for more descendants is slow.
    }
  }
  ::_exit(0);
}

/// Returns null once the agent has gone, since no more work can come.
Assignment* next_assignment(AgentSocket& connection, const os::Path& slot) {
  if (Assignment* soon = connection.next_assignment(os::steady_now() + kScriptLinger)) {
    return soon;
  }
  remove_script(slot);
  return connection.next_assignment();
}

int serve(const os::Path& slot) {
  leave_reaper();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::fcntl(kListenerDescriptor, F_SETFD, FD_CLOEXEC);
  ::fcntl(kRecordDescriptor, F_SETFD, FD_CLOEXEC);
  AgentSocket connection(slot);
  while (Assignment* assignment = next_assignment(connection, slot)) {
    SlotRecord& record = assignment->record;
    record.result = supervise(slot, connection);
    // If this write fails, the result still reaches an agent that is connected.
    (void)write_record(kRecordDescriptor, record);
    connection.report(*record.result);
  }
  return 0;
}

/// Runs a command as a user. The agent uses it to clean up after a supervisor that died.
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
