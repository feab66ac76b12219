#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/streams/protocol.hpp"
#include "client/submission/pmi_variables.hpp"
#include "core/model/common/resources.hpp"
#include "core/model/job/command.hpp"
#include "core/model/status/step.hpp"

// The messages of a step. Its client, such as srun, talks to the coordinator on the job's first
// node, which talks to the step's runner on each node. Each of those connections serves one step,
// and closing the client's ends the step.
namespace drover::steps {

/// Names the socket at which a process reaches its job's coordinator.
inline constexpr const char* kSocketVariable = "DROVER_STEP_SOCKET";
inline constexpr uint32_t kMostTasks = 1'000'000;
inline constexpr uint32_t kMostTasksPerNode = 4096;

// Questions that a client may ask before it starts a step.

struct DescribeJob {
  bool with_environment = false;
  DROVER_FIELDS(with_environment)
};

struct JobDescription {
  AttemptId attempt;
  std::vector<NodeShare> nodes;
  Duration grace{};
  std::vector<std::string> environment;  ///< That of the job's first process.
  uint64_t salt = 0;  ///< Makes the names of its steps differ from those of other clusters.
  DROVER_FIELDS(attempt, nodes, grace, environment, salt)
};

struct ListRunning {};

struct RunningSteps {
  std::vector<StepRecord> steps;  ///< With their usage at the latest sample.
  DROVER_FIELDS(steps)
};

// Getting a part of the job's resources. A node is named by its position in the job.

struct StepShape {
  uint32_t tasks = 1;
  uint32_t least_nodes = 1;
  uint32_t most_nodes = UINT32_MAX;
  uint32_t most_tasks_per_node = kMostTasksPerNode;
  uint32_t cores_per_task = 1;
  std::vector<uint32_t> required_nodes;
  std::vector<uint32_t> excluded_nodes;
  /// If it is not empty, this has the number of tasks for each of the job's nodes.
  std::vector<uint32_t> tasks_by_node;
  uint32_t gpus_per_node = 0;
  uint32_t gpus_per_task = 0;
  std::string gpu_type;
  Bytes memory_per_node;
  Bytes memory_per_task;
  bool overlaps = false;     ///< It shares its resources with other steps, and so never waits.
  bool overcommits = false;  ///< Its tasks may share cores.
  bool packs = false;        ///< It fills a node before it takes the next.
  uint32_t plane_size = 1;   ///< Otherwise the nodes take turns, with this many tasks each time.
  /// Its tasks keep to its own cores. Otherwise they may use all of the job's on their nodes.
  bool is_exact = false;
  uint32_t most_gpus = UINT32_MAX;  ///< Over all its nodes, so the last may get fewer than others.
  DROVER_FIELDS(tasks, least_nodes, most_nodes, most_tasks_per_node, cores_per_task, required_nodes,
                excluded_nodes, tasks_by_node, gpus_per_node, gpus_per_task, gpu_type,
                memory_per_node, memory_per_task, overlaps, overcommits, packs, plane_size,
                is_exact, most_gpus)
};

/// The answer is a StepGrant or an Error, which may come after a StepWaits.
struct StepRequest {
  std::string name;
  StepShape shape;
  std::optional<Duration> time_limit;
  std::optional<Duration> longest_wait;  ///< For resources. After it, the error is Fault::busy.
  bool ends_on_failure = false;
  /// The step is killed if tasks still run this long after the first has ended.
  std::optional<Duration> straggler_limit;
  DROVER_FIELDS(name, shape, time_limit, longest_wait, ends_on_failure, straggler_limit)
};

struct StepWaits {};

/// What a step has on one node. Cores and GPUs are positions among the job's own there.
struct NodeGrant {
  uint32_t node = 0;
  uint32_t tasks = 0;
  std::vector<uint32_t> cores;
  std::vector<uint32_t> gpus;
  Bytes memory;  ///< Zero means that only the job's limit applies.
  DROVER_FIELDS(node, tasks, cores, gpus, memory)
};

struct StepGrant {
  uint32_t number = 0;
  std::vector<NodeGrant> nodes;
  DROVER_FIELDS(number, nodes)
};

// Starting the tasks.

/// One task. For each of its three streams, an empty path stands for the client's own stream.
struct TaskPlan {
  uint32_t number = 0;
  std::vector<std::string> arguments;  ///< If this is empty, the task runs the step's program.
  std::vector<std::string> variables;  ///< Each is NAME=value.
  std::string input;
  std::string output;
  std::string error;
  /// The task is bound to these of the job's cores or else, if any are given, to these processors.
  std::vector<uint32_t> cores;
  std::vector<uint32_t> processors;
  /// If this is absent, the task sees all of the job's GPUs.
  std::optional<std::vector<uint32_t>> gpus;
  DROVER_FIELDS(number, arguments, variables, input, output, error, cores, processors, gpus)
};

/// What all tasks of a step have in common.
struct StepProgram {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  std::string directory;
  uint32_t umask = 0;
  std::vector<ProcessLimit> limits;
  bool appends = false;
  uint32_t label_width = 0;  ///< Unless it is zero, each line starts with its task's number.
  bool keeps_lines_whole = true;
  std::optional<frontend::WindowSize> terminal;  ///< For task 0.
  PmiChoice pmi = PmiChoice::all;
  std::string notice_prefix;
  /// The names of variables whose values only the node knows. An empty name sets none.
  std::string pid_variable;
  std::string gpus_variable;
  /// Programs that run in each task before and after the step's own. The first may print lines
  /// such as "export A=b", "unset A" and "print text".
  std::string task_prologue;
  std::string task_epilogue;
  std::optional<Container> container;  ///< It takes the place of the job's.
  DROVER_FIELDS(arguments, environment, directory, umask, limits, appends, label_width,
                keeps_lines_whole, terminal, pmi, notice_prefix, pid_variable, gpus_variable,
                task_prologue, task_epilogue, container)
};

struct NodePlan {
  std::vector<std::string> variables;
  std::vector<TaskPlan> tasks;
  DROVER_FIELDS(variables, tasks)
};

/// The client's answer to its grant, with a plan for each of the granted nodes.
struct StepLaunch {
  StepProgram program;
  std::vector<NodePlan> nodes;
  DROVER_FIELDS(program, nodes)
};

/// The first message that a runner gets.
struct NodeLaunch {
  StepProgram program;
  NodePlan plan;
  Bytes memory;
  std::string unique_name;
  std::vector<std::string> nodes;
  std::vector<uint32_t> node_of_task;
  uint32_t node = 0;  ///< The runner's position in `nodes`.
  DROVER_FIELDS(program, plan, memory, unique_name, nodes, node_of_task, node)
};

// While the tasks run.

/// The client sends one for each InputWanted. An empty one ends the input.
struct Input {
  std::string bytes;
  DROVER_FIELDS(bytes)
};

/// From a runner, this describes its readers once it has had `pieces` of input. From the
/// coordinator, it asks for another piece.
struct InputWanted {
  uint64_t pieces = 0;
  bool is_hungry = false;  ///< A task has taken all the input so far.
  bool is_full = false;    ///< As much as may be kept is waiting for a slow task.
  DROVER_FIELDS(pieces, is_hungry, is_full)
  bool operator==(const InputWanted&) const = default;
};

struct Output {
  bool is_error = false;
  std::string bytes;
  DROVER_FIELDS(is_error, bytes)
};

/// The signal has Linux's number. SIGKILL cancels the step.
struct SendSignal {
  int32_t signal = 0;
  DROVER_FIELDS(signal)
};

/// Tells a runner that its tasks need a SIGTERM, unless their own supervisor sends one.
struct JobEnds {};

/// From the client: its process has had a SIGTERM or the like. That cancels the step, unless the
/// signal is the job's own, after which the tasks have the job's grace period.
struct ClientTerminated {};

struct PmiBroadcast {
  uint32_t node = 0;
  std::string bytes;
  DROVER_FIELDS(node, bytes)
};

struct MpiBegun {
  bool is_again = false;  ///< The task has run another MPI program before.
  DROVER_FIELDS(is_again)
};

struct TaskEnd {
  uint32_t task = 0;
  int32_t exit_code = 0;  ///< After a signal, this is 128 plus its number.
  std::optional<int32_t> signal;
  bool has_left_mpi = false;  ///< It has called MPI_Finalize.
  DROVER_FIELDS(task, exit_code, signal, has_left_mpi)
};

/// All of these tasks were on one node.
struct TasksEnded {
  std::vector<TaskEnd> tasks;
  DROVER_FIELDS(tasks)
};

/// What a step has used on one node. The last one says that none of its processes is left there.
struct NodeUsage {
  Duration cpu{};
  Duration system_cpu{};
  Bytes total_peak_memory;
  Bytes largest_peak_memory;
  uint32_t largest_task = 0;
  bool is_last = false;
  DROVER_FIELDS(cpu, system_cpu, total_peak_memory, largest_peak_memory, largest_task, is_last)
};

/// Why a step is stopped before its tasks have ended by themselves.
enum class StopCause : uint8_t {
  cancelled,
  job_ends,
  time_limit,
  memory_limit,
  failed_task,
  stragglers,
  mpi_failure,
  node_failure,
  kCount
};

/// From a runner, this asks for the step to be stopped. To the client, it says that it is.
struct Stopping {
  StopCause cause = StopCause::cancelled;
  std::string detail;
  std::optional<int32_t> exit_code;  ///< It replaces those of the tasks.
  DROVER_FIELDS(cause, detail, exit_code)
};

struct StepEnded {
  int32_t exit_code = 0;
  DROVER_FIELDS(exit_code)
};

using Message =
    std::variant<Error, DescribeJob, JobDescription, ListRunning, RunningSteps, StepRequest,
                 StepWaits, StepGrant, StepLaunch, NodeLaunch, Input, InputWanted, Output,
                 SendSignal, frontend::WindowSize, JobEnds, ClientTerminated, PmiBroadcast,
                 MpiBegun, TasksEnded, NodeUsage, Stopping, StepEnded>;

}  // namespace drover::steps
