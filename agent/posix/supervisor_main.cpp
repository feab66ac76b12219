// drover-supervisor holds one attempt at a time: it starts it, enforces its limits and its lease,
// and writes its result to the spool. Without an agent it finishes the attempt in hand and then
// exits. An agent that restarts connects to it again.

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>

#include "agent/posix/supervision.hpp"
#include "os/accounts.hpp"

namespace drover {
namespace {

int serve(const os::Path& slot) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::fcntl(kListenerDescriptor, F_SETFD, FD_CLOEXEC);
  ::fcntl(kRecordDescriptor, F_SETFD, FD_CLOEXEC);
  AgentSocket line;
  while (Assignment* assignment = line.next_assignment()) {
    SlotRecord& record = assignment->record;
    record.result = supervise(slot, line);
    (void)write_record(kRecordDescriptor, record);  // If that failed, the agent is the one hope.
    line.report(*record.result);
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
