#pragma once

#include <poll.h>

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "client/streams/posix/shared_input.hpp"
#include "client/streams/protocol.hpp"
#include "os/files.hpp"

namespace drover::frontend {

/// The tasks that one client has started on this node, with the output that the client has not yet
/// acknowledged. While there is much of that, the session stops reading from the tasks, so a slow
/// client slows the tasks down.
class TaskSession {
 public:
  using Respond = std::function<void(const RequestKey& ticket, const HelperReply& reply)>;

  TaskSession(const StartTasks& start, Respond respond);

  void on(const RequestKey& ticket, const TaskInput& input);
  void on(const RequestKey& ticket, const ReadTaskEvents& collect);
  void signal(int signal) const;
  void resize(const WindowSize& window) const;
  void on_child_ended(pid_t child, int exit_code);

  void add_descriptors(std::vector<pollfd>& descriptors) const;
  /// Moves input and output as far as it can without waiting, and answers the requests that this
  /// completes.
  void advance();

  /// The exit code of the last task to end, once all have ended.
  [[nodiscard]] std::optional<int32_t> exit_code() const;
  [[nodiscard]] bool is_over() const { return tasks_.empty() && events_.empty(); }

 private:
  struct Task {
    uint32_t number = 0;
    pid_t pid = 0;
    os::Fd output;
    os::Fd error;
  };

  Result<> start_task(const StartTasks& start, uint32_t number);
  Result<os::Path> attach_terminal(const WindowSize& window, Task& task);
  /// Returns whether there may be more to read.
  bool read_from(uint32_t task, os::Fd& stream, bool is_error);
  void write_input();
  void add(TaskEvent event);

  Respond respond_;
  std::vector<Task> tasks_;
  int32_t last_exit_code_ = 0;
  std::deque<TaskEvent> events_;
  uint64_t first_event_ = 0;
  Bytes unacknowledged_;
  std::optional<RequestKey> events_ticket_;
  SharedInput input_;
  os::Fd terminal_;
  os::Fd terminal_held_open_;
  uint64_t fed_ = 0;
  std::optional<RequestKey> input_ticket_;
};

}  // namespace drover::frontend
