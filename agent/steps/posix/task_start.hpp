#pragma once

#include <sys/types.h>

#include <array>
#include <map>
#include <string>

#include "agent/slot/step_orders.hpp"
#include "client/steps/step_messages.hpp"
#include "os/files.hpp"

namespace drover::steps {

using TaskEnvironment = std::map<std::string, std::string>;

/// The variables that all of a step's tasks on this node share. They are the client's, except for
/// those that describe a node.
TaskEnvironment node_environment(const NodeLaunch& launch);
/// Adds a task's own variables, and those that show it its GPUs.
void add_task_variables(TaskEnvironment& variables, const StepProgram& program,
                        const TaskPlan& task, const StepDevices& devices);

struct TaskStreams {
  std::array<os::Fd, 3> standard;  ///< One that is not open stays /dev/null.
  os::Fd pmi;
  bool is_terminal = false;
};

/// Starts the task in a session of its own. If its program cannot be run, it says so on its
/// standard error, and exits with the number of the system's error.
Result<pid_t> start_task(const StepProgram& program, const TaskPlan& task,
                         const StepDevices& devices, TaskEnvironment variables,
                         const TaskStreams& streams);

}  // namespace drover::steps
