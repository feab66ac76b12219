#include "agent/supervisor/posix/step_service.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <utility>

#include "agent/slot/posix/process_table.hpp"
#include "core/base/limits.hpp"

namespace drover {
namespace {

/// A manager that keeps dying is given up on, and the job's further steps are refused.
constexpr uint32_t kMostManagerStarts = 10;

void hang_up_on_callers(const os::Fd& listener) {
  while (os::Fd(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC))) {
  }
}

}  // namespace

StepService::StepService(AgentSocket& agent, std::function<Program()> manager)
    : agent_(&agent), describe_manager_(std::move(manager)) {
  agent.set_watcher(this);
}

StepService::~StepService() {
  agent_->set_watcher(nullptr);
  if (starts_ > 0) {
    hang_up_on_callers(agent_->step_listener());
  }
}

int StepService::descriptor() const {
  if (socket_) {
    return socket_->descriptor();
  }
  return manager_ ? -1 : agent_->step_listener().get();
}

void StepService::on_readable() {
  if (socket_) {
    read_reports();
  } else if (!start_manager()) {
    hang_up_on_callers(agent_->step_listener());
  }
}

Result<> StepService::start_manager() {
  if (has_first_process_ended_ || ++starts_ > kMostManagerStarts) {
    return fail(Fault::wrong_state, "the job can start no more steps");
  }
  DROVER_TRY(auto ends, os::socket_pair());
  Program program = describe_manager_();
  program.input = &agent_->step_listener();
  program.capture = &ends.second;
  DROVER_TRY(const Child child, Child::start(program));
  manager_ = child.pid();
  socket_.emplace(std::move(ends.first), limits::kRequest);
  const Assignment& assignment = agent_->assignment();
  const LaunchOrder& order = assignment.order;
  const NodeContext& context = assignment.context;
  if (order.memory_limit().count == 0) {
    make_first_oom_victim(child.pid());  // Like the first process, and before it starts a task.
  }
  tell(StepManagerSetup{
      .attempt = order.attempt,
      .role = order.node_role,
      .grace = order.grace,
      .patience = context.node_settings.patience,
      .server_address = context.server_address,
      .may_open_port = !context.is_desktop,
      .first_step = next_step_,
      .devices = {
          order.node_role.own().resources.cores, agent_->cpus(), gpus_for_job(assignment),
          context.gpus.empty() ? std::vector<uint32_t>{} : assignment.record.devices.gpus}});
  return {};
}

void StepService::read_reports() {
  socket_->read();
  while (auto report = socket_->next<StepReport>()) {
    report->attempt = agent_->assignment().order.attempt;
    if (validate(FromAgent(*report))) {
      for (const StepRecord& step : report->steps) {
        next_step_ = std::max(next_step_, step.number + 1);
      }
      agent_->report_steps(*report);
    }
  }
  if (socket_->is_closed()) {
    socket_.reset();
  }
}

void StepService::tell(const ToStepManager& message) {
  // The wait is short, because a manager that has been stopped must not hold up its supervisor.
  constexpr int kLongestWaitMs = 1000;
  if (socket_) {
    socket_->send(message);
    pollfd item{socket_->descriptor(), POLLOUT, 0};
    do {
      socket_->flush();
    } while (socket_->unsent().count > 0 && ::poll(&item, 1, kLongestWaitMs) > 0);
  }
}

void StepService::signal(const SignalOrder& order) {
  // Only the first node's manager knows the steps. An order for one step starts it, which is how a
  // client on another host reaches a job that has had no step yet.
  if (agent_->assignment().order.node_role.position == 0 &&
      (manager_ || (order.step && start_manager()))) {
    tell(order);
  }
}

void StepService::on_job_ending() {
  is_job_ending_ = true;
  tell(JobIsEnding{});
}

void StepService::on_first_process_ended() {
  has_first_process_ended_ = true;
  tell(FirstProcessEnded{});
}

void StepService::on_child_ended(pid_t child, bool has_failed) {
  if (!is_manager(child)) {
    return;
  }
  for (pollfd item{descriptor(), POLLIN, 0}; socket_ && ::poll(&item, 1, 0) > 0;) {
    read_reports();
  }
  manager_.reset();
  socket_.reset();
  // Only a new manager can tell the other nodes that the steps of the old one are lost.
  if (has_failed && !is_job_ending_) {
    (void)start_manager();
  }
}

}  // namespace drover
