#include "dialects/slurm/commands/steps/task_binding.hpp"

#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>

#include "core/base/text.hpp"

namespace drover::frontend::slurm {
namespace {

/// Reads a device's number, or else a hexadecimal mask of devices.
Result<std::vector<uint32_t>> parse_devices(std::string_view text, bool is_mask) {
  constexpr size_t kLongestMask = 2048;
  const bool is_hexadecimal = text.starts_with("0x");
  const std::string_view digits = text.substr(is_hexadecimal ? 2 : 0);
  std::vector<uint32_t> devices;
  if (const auto number = parse_integer<uint16_t>(digits, is_hexadecimal ? 16 : 10);
      number && !is_mask) {
    devices.push_back(*number);
  }
  if (is_mask && digits.size() <= kLongestMask &&
      digits.find_first_not_of("0123456789abcdef") == std::string_view::npos) {
    for (uint32_t bit = 0; bit < digits.size() * 4; ++bit) {
      const auto digit =
          parse_integer<uint32_t>(digits.substr(digits.size() - 1 - (bit / 4), 1), 16);
      if ((digit.value() >> (bit % 4) & 1U) != 0) {
        devices.push_back(bit);
      }
    }
  }
  return devices.empty() ? fail(Fault::invalid, "{} is not {}", quote(text),
                                is_mask ? "a mask such as 0x3" : "the number of a device")
                         : Result<std::vector<uint32_t>>(devices);
}

/// Reads a list such as "0,4*2", in which the last item counts twice.
Result<std::vector<std::vector<uint32_t>>> parse_device_map(std::string_view list, bool is_mask) {
  std::vector<std::vector<uint32_t>> map;
  for (const std::string_view item : split(list, ',')) {
    if (is_one_of(item, "q quiet v verbose")) {
      continue;
    }
    const auto [text, repeats] = cut(item, '*');
    DROVER_TRY(const std::vector<uint32_t> devices, parse_devices(text, is_mask));
    DROVER_TRY(const uint32_t count, parse_count(repeats.value_or("1")));
    map.insert(map.end(), std::min<size_t>(count, steps::kMostTasksPerNode - map.size()), devices);
  }
  return map;
}

}  // namespace

Result<TaskBinding> TaskBinding::read(const ParsedArguments& words, const StepSpec& step_spec) {
  const steps::StepShape& shape = step_spec.request.shape;
  TaskBinding binding;
  binding.is_exact_ = shape.is_exact;
  binding.binds_each_task_ = binds_each_task(words);
  binding.cores_per_task_ = shape.cores_per_task;
  binding.chooses_gpus_ = step_spec.chooses_gpus;
  binding.gpus_per_task_ = shape.gpus_per_task;
  DROVER_CHECK(apply_each(words.options, [&](const Option& option) -> Result<> {
    if (option.name == "ntasks-per-gpu" && !words.has("gpu-bind")) {
      return binding.read_gpu_binding("single:" + option.value);
    }
    if (option.name == "gpu-bind") {
      return binding.read_gpu_binding(lowercase(option.value));
    }
    return option.name == "cpu-bind" ? binding.read_cpu_binding(lowercase(option.value))
                                     : Result<>{};
  }));
  return binding;
}

Result<> TaskBinding::read_cpu_binding(const std::string& text) {
  const auto [types, list] = cut(text, ':');
  for (const std::string_view type : split(types, ',')) {
    DROVER_CHECK(
        check_choice(type,
                     "q quiet v verbose no none rank thread threads core cores socket sockets "
                     "ldom ldoms board boards rank_ldom map_cpu mask_cpu map_ldom mask_ldom"));
    if (type.ends_with("_cpu")) {
      DROVER_TRY(cpu_map_, parse_device_map(list.value_or(""), type == "mask_cpu"));
    }
  }
  return {};
}

Result<> TaskBinding::read_gpu_binding(const std::string& text) {
  const std::string bare =
      text.starts_with("verbose") ? std::string(cut(text, ',').second.value_or("closest")) : text;
  const auto [type, rest] = cut(bare, ':');
  DROVER_CHECK(check_choice(type, "closest none single per_task map_gpu mask_gpu"));
  if (type == "none") {
    gpus_per_task_ = 0;
  } else if (type == "single") {
    gpus_per_task_ = 1;
    DROVER_TRY(tasks_per_gpu_, parse_count(rest.value_or("")));
  } else if (type == "per_task") {
    DROVER_TRY(gpus_per_task_, parse_count(rest.value_or("")));
  } else if (type != "closest") {
    DROVER_TRY(gpu_map_, parse_device_map(rest.value_or(""), type == "mask_gpu"));
  }
  return {};
}

void TaskBinding::apply(const steps::NodeGrant& grant, const NodeShare& share, uint32_t local,
                        steps::TaskPlan& task) const {
  // A task takes its turn's worth of the devices, and the turns go round if there are too few.
  const auto share_of = [](const std::vector<uint32_t>& all, uint64_t turn, uint64_t each) {
    std::vector<uint32_t> own;
    for (uint64_t next = turn * each; own.size() < std::min<uint64_t>(each, all.size()); ++next) {
      own.push_back(all[next % all.size()]);
    }
    return own;
  };
  if (!cpu_map_.empty()) {
    task.processors = cpu_map_[local % cpu_map_.size()];
  } else if (binds_each_task_) {
    task.cores = share_of(grant.cores, local, cores_per_task_);
  } else if (is_exact_) {
    task.cores = grant.cores;
  }
  std::vector<uint32_t> gpus = grant.gpus;
  if (!chooses_gpus_) {
    gpus.resize(share.resources.others.of(kGpus));
    std::iota(gpus.begin(), gpus.end(), 0U);
  }
  if (!gpu_map_.empty() && !gpus.empty()) {
    task.gpus.emplace();
    for (const uint32_t place : gpu_map_[local % gpu_map_.size()]) {
      if (place < gpus.size()) {
        task.gpus->push_back(gpus[place]);
      }
    }
    // As under Slurm, a task whose GPUs the step does not have is not bound.
    task.gpus = task.gpus->empty() ? gpus : task.gpus;
  } else if (gpus_per_task_ > 0) {
    task.gpus = share_of(gpus, local / tasks_per_gpu_, gpus_per_task_);
  } else if (chooses_gpus_) {
    task.gpus = gpus;
  }
}

}  // namespace drover::frontend::slurm
