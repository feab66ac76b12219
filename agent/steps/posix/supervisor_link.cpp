#include "agent/steps/posix/supervisor_link.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>
#include <variant>

#include "os/process.hpp"

namespace drover::steps {

SupervisorLink::SupervisorLink(os::Fd listener, os::MessageSocket socket, StepManagerSetup setup,
                               os::Fd devices)
    : listener_(std::move(listener)),
      socket_(std::move(socket)),
      setup_(std::move(setup)),
      devices_(std::move(devices)),
      children_(os::signal_descriptor({SIGCHLD})),
      program_(os::sibling_program("drover-stepd")) {}

Result<SupervisorLink> SupervisorLink::open() {
  DROVER_TRY(const os::Fd nowhere, os::open("/dev/null", O_WRONLY));
  ::dup2(nowhere.get(), STDERR_FILENO);  // It starts as a copy of the supervisor's socket.
  os::MessageSocket socket{os::Fd(STDOUT_FILENO)};
  std::optional<ToStepManager> first = socket.await<ToStepManager>();
  auto* setup = first ? std::get_if<StepManagerSetup>(&*first) : nullptr;
  if (setup == nullptr) {
    return fail(Fault::invalid, "it is started by a job's supervisor, not by hand");
  }
  setup->devices.open_files = os::raise_open_file_limit();
  DROVER_TRY(os::Fd devices, os::memory_file(encode(setup->devices)));
  return SupervisorLink(os::Fd(STDIN_FILENO), std::move(socket), std::move(*setup),
                        std::move(devices));
}

std::vector<pollfd> SupervisorLink::descriptors() const {
  return {{socket_.descriptor(), POLLIN, 0}, {children_.get(), POLLIN, 0}};
}

std::optional<ToStepManager> SupervisorLink::next_order() {
  if (os::next_signal(children_)) {
    while (os::reap_any()) {
      // A runner's end shows at its socket.
    }
  }
  socket_.read();
  std::optional<ToStepManager> order = socket_.next<ToStepManager>();
  has_first_process_ended_ =
      has_first_process_ended_ || (order && std::holds_alternative<FirstProcessEnded>(*order));
  is_job_ending_ = is_job_ending_ || (order && std::holds_alternative<JobIsEnding>(*order));
  return order;
}

void SupervisorLink::report(const std::vector<StepRecord>& records) {
  socket_.send(StepReport{setup_.attempt, records});
  socket_.flush_all();
}

void SupervisorLink::start_runner(os::Fd socket) const {
  (void)os::spawn(
      {.arguments = {program_, "run"}, .descriptors = {-1, -1, -1, socket.get(), devices_.get()}});
}

bool SupervisorLink::is_done(bool is_idle, bool is_flushed) {
  constexpr Duration kLongestFlush = std::chrono::seconds(2);
  leave_at_ = is_idle && (has_first_process_ended_ || is_job_ending_)
                  ? std::min(leave_at_, os::steady_now() + kLongestFlush)
                  : os::SteadyTime::max();
  return socket_.is_closed() ||
         (has_first_process_ended_ && is_idle && (is_flushed || os::steady_now() >= leave_at_));
}

}  // namespace drover::steps
