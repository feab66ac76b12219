#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/streams/protocol.hpp"

namespace drover::frontend {

// Runs programs on the nodes of the job that this process is in, for pbsdsh and mpirun.

/// The name of the node of each of the job's slots, read from its node file.
Result<std::vector<std::string>> own_slots();

struct TaskLaunch {
  struct Task {
    uint32_t number = 0;
    std::string node;
  };
  std::vector<Task> tasks;
  std::vector<std::string> arguments;
  std::string directory;
  bool has_input = false;  ///< Each task then reads all of this process's input.
  std::function<void(uint32_t task, int32_t exit_code)> on_end;
};

/// Returns once every task has ended. SIGHUP, SIGINT and SIGTERM are passed on to the tasks.
Result<> launch(const TaskLaunch& request);

}  // namespace drover::frontend
