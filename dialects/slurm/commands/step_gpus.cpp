#include "dialects/slurm/commands/step_gpus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <string>

#include "core/base/text.hpp"
#include "dialects/slurm/resources.hpp"
#include "os/host.hpp"

namespace drover::frontend::slurm {
namespace {

/// This variable tells the tasks their GPUs. It has a list for each task, as in "0,1;2,3", of
/// positions among the job's GPUs on that task's node.
constexpr const char* kAssignment = "DROVER_STEP_GPUS";
constexpr std::array kVendorVariables = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"};

struct Gpu {
  size_t vendor = 0;
  std::string id;
};

std::vector<Gpu> visible_gpus() {
  std::vector<Gpu> gpus;
  for (size_t vendor = 0; vendor < kVendorVariables.size(); ++vendor) {
    const std::string list = os::variable(kVendorVariables.at(vendor)).value_or("");
    for (const std::string_view id : split(list, ',')) {
      // An id that is no device, such as -1, is used to hide all devices.
      if (!id.empty() && !id.starts_with('-')) {
        gpus.push_back({vendor, std::string(id)});
      }
    }
  }
  return gpus;
}

}  // namespace

bool is_gpu_option(const Option& option) {
  const std::string value = lowercase(option.value);
  return option.name.starts_with("gpus") ||
         (option.name == "gres" && (value == "none" || value.find("gpu") != std::string::npos));
}

void count_gpus(std::vector<JobNode>& nodes) {
  const auto here = static_cast<uint32_t>(visible_gpus().size());
  const auto each_task = number_in("SLURM_GPUS_PER_TASK");
  for (JobNode& node : nodes) {
    node.gpus = each_task && &node != &nodes.front() ? *each_task * node.slots : here;
  }
}

Result<bool> read_gpu_options(const ParsedArguments& words, uint32_t nodes, TaskShape& step) {
  ::unsetenv(kAssignment);
  bool has_option = false;
  for (const Option& option : words.options) {
    if (is_gpu_option(option)) {
      has_option = true;
      if (const Result<bool> applied = apply_resource_option(option, step); !applied) {
        return fail_at(option.place, applied.error());
      }
    }
  }
  for (const auto& [resource, total] : step.request.job_wide) {
    step.set_per_node({resource, (total + nodes - 1) / nodes});
  }
  if (const auto each_task = number_in("SLURM_GPUS_PER_TASK"); each_task && !has_option) {
    step.per_task = {{std::string(kGpus), *each_task}};
  }
  return has_option || !step.per_task.empty();
}

void assign_gpus(const TaskShape& step, const std::vector<uint32_t>& tasks,
                 const StepAllocation& allocation) {
  std::vector<std::string> lists;
  const bool has_own = !step.per_task.empty();
  for (size_t node = 0; node < tasks.size(); ++node) {
    const uint64_t each = has_own ? step.per_task.front().value : gpus_needed(step, tasks[node]);
    for (uint64_t task = 0; task < tasks[node]; ++task) {
      std::vector<uint64_t> places;
      for (uint64_t next = has_own ? task * each : 0; places.size() < each; ++next) {
        places.push_back(allocation.gpus.empty() ? next : allocation.gpus[node].at(next));
      }
      lists.push_back(fmt::to_string(fmt::join(places, ",")));
    }
  }
  ::setenv(kAssignment, (join(lists, ";") + ";").c_str(), 1);
}

Result<> hide_other_gpus(uint32_t task) {
  const auto assignment = os::variable(kAssignment);
  if (!assignment) {
    return {};
  }
  const std::vector<Gpu> gpus = visible_gpus();
  std::array<std::vector<std::string>, kVendorVariables.size()> own;
  const std::string list = replace_all(split(*assignment, ';').at(task), ",", " ");
  for (const std::string_view written : words_of(list)) {
    const size_t place = parse_integer<size_t>(written).value_or(gpus.size());
    if (place >= gpus.size()) {
      return fail(Fault::invalid, "the job has only {} on this node; ask for fewer in the step",
                  counted(gpus.size(), "GPU"));
    }
    own.at(gpus[place].vendor).push_back(gpus[place].id);
  }
  for (const Gpu& gpu : gpus) {
    ::setenv(kVendorVariables.at(gpu.vendor), join(own.at(gpu.vendor), ",").c_str(), 1);
  }
  // HIP counts positions within ROCR's list, so it is renumbered from 0.
  if (std::getenv("HIP_VISIBLE_DEVICES") != nullptr) {
    std::vector<size_t> places(own.back().size());
    std::iota(places.begin(), places.end(), size_t{0});
    ::setenv("HIP_VISIBLE_DEVICES", fmt::to_string(fmt::join(places, ",")).c_str(), 1);
  }
  ::unsetenv(kAssignment);
  return {};
}

}  // namespace drover::frontend::slurm
