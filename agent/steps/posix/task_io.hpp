#pragma once

#include <poll.h>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "agent/steps/posix/task_start.hpp"
#include "client/streams/posix/shared_input.hpp"
#include "os/message_socket.hpp"

namespace drover::steps {

/// The standard streams of a step's tasks on one node. It passes their output to the coordinator in
/// whole lines, and stops reading it while the client is behind.
class TaskIo {
 public:
  TaskIo(const StepProgram& program, os::MessageSocket& coordinator)
      : program_(&program), coordinator_(&coordinator) {}

  Result<TaskStreams> connect(const TaskPlan& task);

  /// advance() takes the same descriptors back, once they have been polled.
  void add_descriptors(std::vector<pollfd>& descriptors) const;
  void advance(std::span<const pollfd> polled);
  /// Passes on all that a task has written so far.
  void drain(uint32_t task);
  void drain_all();

  void add_input(std::string bytes);
  void resize(const frontend::WindowSize& window) const;
  /// Why some output could not be written to its file, once.
  std::optional<Error> take_failure() { return std::exchange(failure_, std::nullopt); }

 private:
  struct Source {
    os::Fd pipe;
    uint32_t task = 0;
    bool is_error = false;
    std::string path;  ///< If this is empty, the output goes to the client.
    std::string unfinished_line;
  };

  Result<TaskStreams> connect_terminal();
  Result<os::Fd> connect_output(uint32_t task, const std::string& path, bool is_error);
  void add_source(Source source);
  void drain(Source& source);
  /// Returns whether there may be more to read.
  bool read(Source& source);
  void pass_on(Source& source, bool is_final);
  void tell_of_input();

  const StepProgram* program_;
  os::MessageSocket* coordinator_;
  std::map<int, Source> sources_;  ///< By descriptor.
  std::multimap<uint32_t, int> sources_by_task_;
  std::map<std::string, os::Fd> files_;
  frontend::SharedInput input_;
  uint64_t input_pieces_ = 0;
  InputWanted told_;
  os::Fd terminal_;
  os::Fd terminal_held_open_;
  std::optional<Error> failure_;
};

}  // namespace drover::steps
