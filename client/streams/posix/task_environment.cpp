#include "client/streams/posix/task_environment.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <map>

#include "client/submission/pmi_variables.hpp"
#include "core/base/text.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/posix/container_command.hpp"
#include "os/process.hpp"

namespace drover::frontend {
namespace {

constexpr auto kGpuVariables = std::to_array<const char*>(
    {"CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"});
constexpr const char* kCallersPrefix = "DROVER_CALLERS_";
constexpr const char* kOwnPrefix = "DROVER_OWN_";

using TaskVariables = std::map<std::string, std::string>;

/// These variables describe a node, so a task gets this process's values and not its caller's.
constexpr auto kNodeVariables = std::to_array<const char*>(
    {"DROVER_CONTAINER_COMMAND", "DROVER_CONTAINER_RUNTIME", "DROVER_CORES", "DROVER_DIR",
     "DROVER_MARK", "DROVER_NODE", "DROVER_NODE_FILE", "DROVER_NODE_INDEX", "DROVER_SCRATCH",
     "DROVER_STEP_SOCKET", "HOSTNAME", "PBS_GPUFILE", "PBS_NODEFILE", "PBS_NODENUM", "TMPDIR"});

/// Replaces the caller's GPU variables with those of this process. Where they differ, it records
/// both values for run_rank().
void use_own_gpus(TaskVariables& variables) {
  for (const std::string name : kGpuVariables) {
    const auto callers = variables.extract(name);
    const char* own = std::getenv(name.c_str());
    if (own != nullptr) {
      variables[name] = own;
    }
    if (!callers || (own != nullptr && callers.mapped() == own)) {
      continue;
    }
    variables[kCallersPrefix + name] = callers.mapped();
    if (own != nullptr) {
      variables[kOwnPrefix + name] = own;
    }
  }
}

}  // namespace

os::Spawn plan_task(const StartTasks& start, uint32_t number) {
  TaskVariables variables;
  for (const std::string& entry : start.environment) {
    const auto [name, value] = cut(entry, '=');
    if (!is_pmi_variable(name)) {
      variables[std::string(name)] = value.value_or("");
    }
  }
  for (const char* name : kNodeVariables) {
    variables.erase(name);
    if (const char* own = std::getenv(name)) {
      variables[name] = own;
    }
  }
  use_own_gpus(variables);
  variables["DROVER_TASK_INDEX"] = std::to_string(number);
  if (variables.contains("PBS_JOBID")) {
    variables["PBS_VNODENUM"] = std::to_string(number);
  }
  // The courier finds the program by the task's own PATH, and says so if it cannot. A shell could
  // do that too, but may drop the variables in which bash exports its functions.
  os::Spawn plan{.arguments = {os::sibling_program("drover-courier"), "exec"}};
  plan.environment.emplace();
  std::ranges::move(in_container(start.arguments), std::back_inserter(plan.arguments));
  for (const auto& [name, value] : variables) {
    plan.environment->push_back(fmt::format("{}={}", name, value));
  }
  const bool is_there = ::access(start.directory.c_str(), X_OK) == 0;
  plan.directory = is_there ? start.directory : os::variable("TMPDIR").value_or("/");
  return plan;
}

Result<int> run_rank(const std::vector<std::string>& command) {
  for (const std::string name : kGpuVariables) {
    const char* given = std::getenv(name.c_str());
    const char* callers = std::getenv((kCallersPrefix + name).c_str());
    if (given == nullptr || callers == nullptr || std::string(given) != callers) {
      continue;
    }
    if (const char* own = std::getenv((kOwnPrefix + name).c_str())) {
      ::setenv(name.c_str(), own, 1);
    } else {
      ::unsetenv(name.c_str());
    }
  }
  return run_task(command);
}

int run_task(const std::vector<std::string>& command) {
  ::execvp(command.front().c_str(), os::c_strings(command).data());
  const int error = errno;
  fmt::print(stderr, "drover: {}\n",
             os::failure("run", quote(command.front()), error).value().message);
  return error == ENOENT ? 127 : 126;  // These are the codes that a shell would give.
}

}  // namespace drover::frontend
