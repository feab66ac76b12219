#include "agent/supervisor/posix/agent_socket.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "os/local_socket.hpp"
#include "os/process.hpp"

namespace drover {

AgentSocket::AgentSocket(os::Path slot)
    : slot_(std::move(slot)),
      step_listener_(os::listen_locally().value_or(os::Fd())),
      step_socket_(os::local_name(step_listener_)),
      children_(os::signal_descriptor({SIGCHLD})),
      // The lease has a timer of its own, because a timeout of poll() stands still while the
      // machine sleeps.
      lease_timer_(::timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK)) {
  accept_agent();
}

void AgentSocket::accept_agent() {
  agent_.emplace(os::Fd(::accept4(kListenerDescriptor, nullptr, nullptr, SOCK_CLOEXEC)));
  if (is_ready_) {
    report_ready();
  }
  if (assignment().record.has_steps && assignment().context.takes_steps) {
    for (StepReport& report : read_step_reports(slot_)) {
      agent_->send(FromSupervisor(std::move(report)));
    }
  }
}

void AgentSocket::read_agent() {
  if (!agent_.value().read()) {
    agent_.reset();
  }
}

Assignment* AgentSocket::next_assignment(os::SteadyTime deadline) {
  while (agent_) {
    if (auto message = agent_->next<ToSupervisor>(); !message) {
      pollfd readable{agent_->descriptor(), POLLIN, 0};
      if (::poll(&readable, 1, os::poll_timeout_ms(deadline)) == 0) {
        return nullptr;
      }
      read_agent();
    } else if (auto* next = std::get_if<Assignment>(&*message)) {
      begin(std::move(*next));
      is_ready_ = false;
      obey_orders();
      return &assignment();
    }
  }
  return nullptr;
}

void AgentSocket::wait_until(os::SteadyTime deadline) {
  std::array items = {pollfd{children_.get(), POLLIN, 0}, pollfd{lease_timer_.get(), POLLIN, 0},
                      pollfd{agent_ ? agent_->descriptor() : kListenerDescriptor, POLLIN, 0},
                      pollfd{watcher_ != nullptr ? watcher_->descriptor() : -1, POLLIN, 0}};
  ::poll(items.data(), items.size(), os::poll_timeout_ms(deadline));
  for (const pollfd& wakeup : {items[0], items[1]}) {
    if (signalfd_siginfo discarded{}; wakeup.revents != 0) {
      std::ignore = ::read(wakeup.fd, &discarded, sizeof discarded);
    }
  }
  if (items[3].revents != 0) {
    watcher_->on_readable();
  }
  if (items[2].revents != 0) {
    agent_ ? read_agent() : accept_agent();
    obey_orders();
  }
}

void AgentSocket::obey_orders() {
  while (const auto message = agent_ ? agent_->next<ToSupervisor>() : std::nullopt) {
    obey(*message);
    if (std::holds_alternative<PreemptionUpdate>(*message)) {
      // A failure does no harm, because the server repeats the order to a new agent.
      (void)write_record(kRecordDescriptor, assignment().record);
    }
  }
  set_lease_timer();
}

void AgentSocket::set_lease_timer() {
  const std::optional<Uptime> lease_end = assignment().lease.end;
  if (std::exchange(timer_set_for_, lease_end) == lease_end) {
    return;
  }
  const Uptime end = timer_set_for_.value_or(Uptime{});  // Zero disarms the timer.
  const auto seconds = std::chrono::floor<std::chrono::seconds>(end);
  const itimerspec when{
      .it_value = {seconds.count(), std::chrono::nanoseconds(end - seconds).count()}};
  ::timerfd_settime(lease_timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
}

void AgentSocket::report_ready() {
  is_ready_ = true;
  if (agent_) {
    agent_->send(FromSupervisor(AttemptReady{assignment().order.attempt}));
  }
}

void AgentSocket::report_sample(const UsageSample& sample) {
  if (agent_ && assignment().context.takes_samples && agent_->has_room()) {
    agent_->send(FromSupervisor(sample));
  }
}

void AgentSocket::report_steps(const StepReport& report) {
  SlotRecord& record = assignment().record;
  const bool is_first = !std::exchange(record.has_steps, true);
  const bool is_within_limit = keep_step_report(slot_, report, is_first);
  if (is_first) {
    (void)write_record(kRecordDescriptor, record);
  }
  if (agent_ && is_within_limit && assignment().context.takes_steps) {
    agent_->send(FromSupervisor(report));
  }
}

void AgentSocket::report(const AttemptResult& result) {
  if (agent_) {
    agent_->send(FromSupervisor(result));
  }
}

}  // namespace drover
