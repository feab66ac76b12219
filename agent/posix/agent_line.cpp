#include "agent/posix/agent_line.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "os/process.hpp"

namespace drover {

AgentLine::AgentLine()
    : children_(os::signal_descriptor({SIGCHLD})),
      // A timeout of poll() would stand still while the machine sleeps.
      lease_timer_(::timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK)) {
  accept_agent();
}

void AgentLine::accept_agent() {
  agent_.emplace(os::Fd(::accept4(kListenerDescriptor, nullptr, nullptr, SOCK_CLOEXEC)));
  if (is_ready_) {
    report_ready();
  }
}

void AgentLine::read_agent() {
  if (!agent_.value().read()) {
    agent_.reset();
  }
}

Assignment* AgentLine::next_assignment() {
  while (agent_) {
    if (auto message = agent_->next<ToSupervisor>(); !message) {
      read_agent();
    } else if (auto* assignment = std::get_if<Assignment>(&*message)) {
      assignment_ = std::move(*assignment);
      restraint_ = {};
      signals_.clear();
      is_ready_ = false;
      stop_.reset();
      adopt(assignment_.lease);
      obey_orders();
      return &assignment_;
    }
  }
  return nullptr;
}

void AgentLine::wait_until(os::SteadyTime deadline) {
  std::array items = {pollfd{children_.get(), POLLIN, 0}, pollfd{lease_timer_.get(), POLLIN, 0},
                      pollfd{agent_ ? agent_->descriptor() : kListenerDescriptor, POLLIN, 0}};
  ::poll(items.data(), items.size(), os::poll_timeout_ms(deadline));
  for (const pollfd& bell : {items[0], items[1]}) {
    if (signalfd_siginfo ring{}; bell.revents != 0) {
      std::ignore = ::read(bell.fd, &ring, sizeof ring);
    }
  }
  if (items[2].revents != 0) {
    agent_ ? read_agent() : accept_agent();
    obey_orders();
  }
}

void AgentLine::obey_orders() {
  while (const auto message = agent_ ? agent_->next<ToSupervisor>() : std::nullopt) {
    if (const auto* lease = std::get_if<Lease>(&*message)) {
      adopt(*lease);
    } else if (const auto* change = std::get_if<Reassignment>(&*message)) {
      adopt(*change);
    } else if (const auto* order = std::get_if<SignalOrder>(&*message);
               order != nullptr && order->attempt == assignment_.order.attempt) {
      signals_.push_back(order->signal);
    } else if (const auto* stop = std::get_if<StopOrder>(&*message);
               stop != nullptr && stop->attempt == assignment_.order.attempt && !is_superseded()) {
      stop_ = *stop;
    }
  }
}

void AgentLine::adopt(const Lease& lease) {
  if (std::exchange(lease_, lease).end == lease.end) {
    return;
  }
  const Stamp end = lease.end.value_or(Stamp{});  // Zero disarms the timer.
  const auto seconds = std::chrono::floor<std::chrono::seconds>(end);
  const itimerspec when{
      .it_value = {seconds.count(), std::chrono::nanoseconds(end - seconds).count()}};
  ::timerfd_settime(lease_timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
}

void AgentLine::adopt(const Reassignment& change) {
  SlotRecord& record = assignment_.record;
  if (change.order.attempt == record.attempt) {
    restraint_ = change.order.restraint;
    assignment_.order.post.time_limit = change.order.time_limit;
    record.is_suspended = restraint_.is_suspended;
    record.devices.cpus = change.cpus.empty() ? record.devices.cpus : change.cpus;
    (void)write_record(kRecordDescriptor, record);  // The server says it again to a new agent.
  }
}

bool AgentLine::must_freeze() const {
  return (restraint_.is_suspended && !stop_) ||
         (assignment_.order.is_rerunnable && lease_.end && os::since_boot() >= *lease_.end);
}

void AgentLine::report_ready() {
  is_ready_ = true;
  if (agent_) {
    agent_->send(FromSupervisor(AttemptReady{assignment_.order.attempt}));
  }
}

void AgentLine::report(const AttemptResult& result) {
  if (agent_) {
    agent_->send(FromSupervisor(result));
  }
}

}  // namespace drover
