#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/pmi/commands.hpp"
#include "agent/pmi/key_space.hpp"
#include "agent/pmi/messages.hpp"

namespace drover::pmi {

/// Serves PMI-1 and PMI-2 to a step's tasks on one node. It takes bytes and gives bytes, and does
/// no I/O. A command that it cannot serve ends the step, since the other ranks would wait for ever.
class Server {
 public:
  explicit Server(const PmiLayout& layout);

  void on_input(uint32_t task, std::string_view bytes);
  /// Takes another node's part of a barrier.
  void receive(BarrierShare share);

  /// What has yet to be written to the task. The caller erases what it has written.
  std::string& output_for(uint32_t task) { return tasks_.at(task).output; }
  [[nodiscard]] bool has_output_for(uint32_t task) const { return !tasks_.at(task).output.empty(); }
  /// Returns what has happened since the last call: a BarrierShare, a TaskState or a PmiAbort.
  std::vector<Message> take_messages();

 private:
  struct Task {
    uint32_t rank = 0;
    Version version = Version::one;
    std::string input;
    std::string output;
    /// A command whose reply waits for other tasks.
    std::optional<Command> waiting;
    bool has_aborted = false;
  };

  Result<> serve_input(Task& task);
  Result<> serve_version_1(Task& task, const Command& command);
  Result<> serve_version_2(Task& task, const Command& command);
  Result<> enter_barrier(Task& task, const Command& command);
  Result<> join_ring(Task& task, const Command& command);
  void release_barrier();
  void release_readers();
  [[nodiscard]] std::vector<KeyValue> neighbours_of(uint32_t rank) const;
  [[nodiscard]] std::optional<std::string> job_attribute(const std::string& key) const;
  void abort(Task& task, PmiAbort abort);
  void abort(Task& task, const Error& error);
  static Result<> hold(Task& task, const Command& command);
  static void reply_1(Task& task, const Command& reply);
  static void reply_2(Task& task, const Command& command, std::vector<KeyValue> fields = {});

  std::string name_;
  uint32_t size_;
  KeySpace keys_;
  std::map<uint32_t, Task> tasks_;
  std::vector<Message> messages_;
};

}  // namespace drover::pmi
