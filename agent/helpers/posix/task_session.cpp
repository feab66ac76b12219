#include "agent/helpers/posix/task_session.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "client/streams/posix/task_environment.hpp"
#include "client/streams/posix/terminals.hpp"

namespace drover::frontend {
namespace {

constexpr Bytes kMostUnacknowledged = kibibytes(128);
/// This many reads take all that an ended task can have left in a pipe. Anything more comes from a
/// process that has outlived the task.
constexpr int kMostReadsAtEnd = 16;
constexpr int kCannotStart = 127;

}  // namespace

TaskSession::TaskSession(const StartTasks& start, Respond respond) : respond_(std::move(respond)) {
  for (const uint32_t number : start.tasks) {
    if (const Result<> started = start_task(start, number); !started) {
      last_exit_code_ = kCannotStart;
      add({number, "drover: " + started.error().message + "\n", true, kCannotStart});
    }
  }
}

Result<> TaskSession::start_task(const StartTasks& start, uint32_t number) {
  Task task{number};
  os::Spawn plan = plan_task(start, number);
  std::array<os::Fd, 3> streams;
  if (start.terminal) {
    DROVER_TRY(plan.terminal, attach_terminal(*start.terminal, task));
  } else {
    DROVER_TRY(streams[1], make_pipe(task.output, false));
    DROVER_TRY(streams[2], make_pipe(task.error, false));
    if (start.has_input) {
      DROVER_TRY(streams[0], input_.add_pipe());
    }
  }
  plan.descriptors = {streams[0].get(), streams[1].get(), streams[2].get()};
  DROVER_TRY(task.pid, os::spawn(plan));
  tasks_.push_back(std::move(task));
  return {};
}

Result<os::Path> TaskSession::attach_terminal(const WindowSize& window, Task& task) {
  DROVER_TRY(PseudoTerminal terminal, open_terminal(window));
  task.output = std::move(terminal.master);
  terminal_held_open_ = std::move(terminal.held_open);
  terminal_ = os::Fd(::fcntl(task.output.get(), F_DUPFD_CLOEXEC, 0));
  input_.add_reader(os::Fd(::fcntl(task.output.get(), F_DUPFD_CLOEXEC, 0)));
  return terminal.path;
}

void TaskSession::on(const RequestKey& ticket, const TaskInput& input) {
  if (input.offset == fed_) {
    fed_ += input.bytes.size();
    input_.add(input.bytes);
  }
  input_ticket_ = ticket;
}

void TaskSession::on(const RequestKey& ticket, const ReadTaskEvents& collect) {
  for (; first_event_ < collect.from && !events_.empty(); ++first_event_) {
    unacknowledged_.count -= events_.front().bytes.size();
    events_.pop_front();
  }
  events_ticket_ = ticket;
}

void TaskSession::signal(int signal) const {
  for (const Task& task : tasks_) {
    ::kill(-task.pid, signal);
  }
}

void TaskSession::resize(const WindowSize& window) const { resize_terminal(terminal_, window); }

void TaskSession::on_child_ended(pid_t child, int exit_code) {
  const auto task = std::ranges::find(tasks_, child, &Task::pid);
  if (task == tasks_.end()) {
    return;
  }
  for (int reads = 0; reads < kMostReadsAtEnd && (read_from(task->number, task->output, false) ||
                                                  read_from(task->number, task->error, true));
       ++reads) {
  }
  add({.task = task->number, .exit_code = last_exit_code_ = exit_code});
  tasks_.erase(task);
  if (tasks_.empty()) {
    input_ = {};
    terminal_ = {};
    terminal_held_open_ = {};
  }
}

void TaskSession::add_descriptors(std::vector<pollfd>& descriptors) const {
  input_.add_descriptors(descriptors);
  for (const Task& task : tasks_) {
    for (const os::Fd* stream : {&task.output, &task.error}) {
      if (*stream && unacknowledged_ < kMostUnacknowledged) {
        descriptors.push_back({stream->get(), POLLIN, 0});
      }
    }
  }
}

void TaskSession::advance() {
  write_input();
  for (Task& task : tasks_) {
    if (unacknowledged_ < kMostUnacknowledged) {
      read_from(task.number, task.output, false);
      read_from(task.number, task.error, true);
    }
  }
  if (events_ticket_ && (!events_.empty() || tasks_.empty())) {
    TaskEvents batch;
    for (Bytes size; batch.events.size() < events_.size() && size < kMostUnacknowledged;) {
      size.count +=
          batch.events.emplace_back(events_[batch.events.size()]).bytes.size() + sizeof(TaskEvent);
    }
    respond_(std::exchange(events_ticket_, std::nullopt).value(), std::move(batch));
  }
}

void TaskSession::write_input() {
  input_.write();
  if (input_ticket_ && input_.has_room()) {
    respond_(std::exchange(input_ticket_, std::nullopt).value(), Done{});
  }
}

bool TaskSession::read_from(uint32_t task, os::Fd& stream, bool is_error) {
  std::array<char, size_t{1} << 16U> buffer;  // NOLINT(*-member-init): read() fills it.
  const ssize_t got = stream ? ::read(stream.get(), buffer.data(), buffer.size()) : 0;
  if (got > 0) {
    add({task, {buffer.data(), static_cast<size_t>(got)}, is_error});
  } else if (got == 0 || errno != EAGAIN) {
    stream = {};
  }
  return got > 0;
}

void TaskSession::add(TaskEvent event) {
  unacknowledged_.count += event.bytes.size();
  events_.push_back(std::move(event));
}

std::optional<int32_t> TaskSession::exit_code() const {
  return tasks_.empty() ? std::optional(last_exit_code_) : std::nullopt;
}

}  // namespace drover::frontend
