// drover-supervisor holds one attempt at a time: it starts it, enforces its limits, and writes its
// result to the spool. Without an agent it finishes the attempt in hand and then exits. An agent
// that restarts connects to it again.

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "agent/posix/running_job.hpp"
#include "os/process.hpp"

namespace drover {
namespace {

class Supervisor {
 public:
  explicit Supervisor(os::Path slot) : slot_(std::move(slot)) {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    ::fcntl(kListenerDescriptor, F_SETFD, FD_CLOEXEC);
    ::fcntl(kRecordDescriptor, F_SETFD, FD_CLOEXEC);
    accept_agent();
  }

  void run() {
    while (auto assignment = next_assignment()) {
      SlotRecord& record = assignment->record;
      const Result<AttemptResult> result = supervise(*assignment);
      record.result =
          result ? *result
                 : AttemptResult{record.attempt,
                                 {.reason = Reason::node_fault, .detail = result.error().message}};
      (void)write_record(kRecordDescriptor, record);  // If that failed, the agent is the one hope.
      if (agent_) {
        agent_->send(*record.result);
      }
    }
  }

 private:
  void accept_agent() {
    agent_.emplace(os::Fd(::accept4(kListenerDescriptor, nullptr, nullptr, SOCK_CLOEXEC)));
  }

  std::optional<Assignment> next_assignment() {
    while (agent_) {
      if (auto message = agent_->next<ToSupervisor>(); !message) {
        read_agent();
      } else if (auto* assignment = std::get_if<Assignment>(&*message)) {
        return std::move(*assignment);
      }
    }
    return std::nullopt;
  }

  void read_agent() {
    if (!agent_.value().read()) {
      agent_.reset();
    }
  }

  Result<AttemptResult> supervise(Assignment& assignment) {
    DROVER_TRY(JobStart start, JobStart::prepare(assignment, slot_));
    assignment.record.may_have_started = true;
    DROVER_CHECK(write_record(kRecordDescriptor, assignment.record));
    DROVER_TRY(const pid_t first_process, start.fork());
    assignment.record.session = first_process;
    (void)write_record(kRecordDescriptor, assignment.record);  // The mark finds the job without it.

    RunningJob job(assignment.order, start, first_process);
    while (true) {
      while (const auto message = agent_ ? agent_->next<ToSupervisor>() : std::nullopt) {
        if (const auto* stop = std::get_if<StopOrder>(&*message);
            stop != nullptr && stop->attempt == assignment.order.attempt) {
          job.cancel(stop->grace);
        }
      }
      wait_until(job.next_deadline());
      if (auto result = job.advance()) {
        return std::move(*result);
      }
    }
  }

  void wait_until(os::SteadyTime deadline) {
    std::array items = {pollfd{children_.get(), POLLIN, 0},
                        pollfd{agent_ ? agent_->descriptor() : kListenerDescriptor, POLLIN, 0}};
    ::poll(items.data(), items.size(), os::poll_timeout_ms(deadline));
    if (signalfd_siginfo ended{}; items[0].revents != 0) {
      std::ignore = ::read(children_.get(), &ended, sizeof ended);
    }
    if (items[1].revents != 0) {
      agent_ ? read_agent() : accept_agent();
    }
  }

  os::Path slot_;
  os::Fd children_ = os::signal_descriptor({SIGCHLD});
  std::optional<Channel> agent_;
};

}  // namespace
}  // namespace drover

int main(int argc, char** argv) try {
  if (argc != 2 || ::fcntl(drover::kRecordDescriptor, F_GETFD) < 0) {
    std::fputs("drover-supervisor is started by drover-agent, not by hand\n", stderr);
    return 2;
  }
  drover::Supervisor(argv[1]).run();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "drover-supervisor: %s\n", error.what());
  return 1;
}
