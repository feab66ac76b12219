#include "core/model/status/step.hpp"

#include <algorithm>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {

Result<> validate(const StepRecord& step) {
  const auto is_name = [](const std::string& name) {
    return name.size() <= limits::kName.count && printable(name) == name;
  };
  const auto is_time = [](Time time) { return time >= Time{} && time <= limits::kLatestTime; };
  const std::vector<Amount>& amounts = step.resources.others.amounts;
  if (step.number >= limits::kStepsPerJob) {
    return fail(Fault::over_limit,
                "a job may have at most {} steps; divide the work among several jobs",
                limits::kStepsPerJob);
  }
  if (!is_name(step.name)) {
    return fail(Fault::invalid, "a step's name may have up to {} bytes, and no control character",
                limits::kName.count);
  }
  if (step.nodes.size() > limits::kNodesPerJob || !std::ranges::all_of(step.nodes, is_name) ||
      amounts.size() > limits::kNodeTraits ||
      !std::ranges::all_of(amounts, is_name, &Amount::resource) ||
      !is_name(step.largest_task_node) || !is_time(step.started) ||
      !is_time(step.ended.value_or(step.started)) ||
      step.time_limit.value_or(Duration(0)) < Duration(0) || step.time_limit > limits::kDuration) {
    return fail(Fault::invalid, "a step cannot have those nodes, resources or times");
  }
  return validate(step.usage.value_or(Usage{}));
}

}  // namespace drover
