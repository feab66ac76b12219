#include "client/streams/posix/task_environment.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "os/files.hpp"
#include "os/process.hpp"

namespace drover::cli {
namespace {

constexpr auto kGpuVariables = std::to_array<const char*>(
    {"CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"});
constexpr const char* kCallersPrefix = "DROVER_CALLERS_";
constexpr const char* kOwnPrefix = "DROVER_OWN_";

}  // namespace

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
  ::execvp(command.front().c_str(), os::c_strings(command).data());
  return os::failure("run", command.front());
}

}  // namespace drover::cli
