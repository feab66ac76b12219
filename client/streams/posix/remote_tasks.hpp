#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "client/connection/client.hpp"
#include "client/streams/protocol.hpp"
#include "os/files.hpp"

namespace drover::frontend {

/// A client's end of a session with the helper that runs tasks on another node. Call advance()
/// after each Client::wait().
class RemoteTasks {
 public:
  using OnEnd = std::function<void(uint32_t task, int32_t exit_code)>;

  /// The tasks' output goes to this process's own streams. With `start.has_input`, they read
  /// `source` if it is open, and otherwise this process's input.
  RemoteTasks(Client& client, Helper helper, StartTasks start, OnEnd on_end, os::Fd source = {});

  Result<> advance();
  /// Sends a SignalTasks or a WindowSize, and does not wait for the answer.
  void tell(const decltype(TaskRequest::operation)& operation);

  [[nodiscard]] bool has_started() const { return has_started_; }
  /// Whether every task has ended, and all its output has been written.
  [[nodiscard]] bool has_ended() const { return has_started_ && running_ == 0; }
  /// Whether the helper has also been told that all output has arrived.
  [[nodiscard]] bool is_over() const { return has_started_ && !call_; }
  [[nodiscard]] bool wants_input() const { return has_input_ && has_started_ && !input_call_; }
  [[nodiscard]] int input() const;
  /// Call it when input() is readable.
  void read_input();
  [[nodiscard]] os::SteadyTime next_ping() const { return next_ping_; }

 private:
  CallTag ask(const decltype(TaskRequest::operation)& operation);
  Result<> on_answer(Response response);

  Client* client_;
  Helper helper_;
  SessionKey session_;
  OnEnd on_end_;
  os::Fd source_;
  size_t running_;
  bool has_input_;
  bool has_started_ = false;
  /// The pending call, which is first the StartTasks and then each ReadTaskEvents.
  std::optional<CallTag> call_;
  std::optional<CallTag> input_call_;
  std::vector<CallTag> unawaited_;
  uint64_t events_seen_ = 0;
  uint64_t bytes_fed_ = 0;
  Duration ping_interval_{};
  os::SteadyTime next_ping_ = os::SteadyTime::max();
};

}  // namespace drover::frontend
