#include "client/options/dependency_options.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "client/connection/job_names.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

Result<> add_dependency(JobSpec& spec, Dependency dependency, std::string_view text,
                        bool has_steps) {
  const auto [job, delay] = cut(trim(text), '+');
  const auto [id, suffix] = cut(job, ':');
  if (suffix && suffix != "each") {
    return fail(Fault::invalid, "{} is not a job id; separate ids with commas", quote(text));
  }
  dependency.memberwise = suffix.has_value();
  if (delay) {
    DROVER_TRY(dependency.delay, parse_duration(*delay));
  }
  if (has_steps && !id.empty() && !starts_with_digit(id)) {
    spec.step_dependencies.push_back({std::string(id), dependency});
    return {};
  }
  DROVER_TRY(dependency.parent, parse_job_name(id));
  spec.dependencies.push_back(dependency);
  return {};
}

uint32_t last_group_of(const JobSpec& spec) {
  uint32_t last = 0;
  for (const Dependency& one : spec.dependencies) {
    last = std::max(last, one.group);
  }
  for (const StepDependency& one : spec.step_dependencies) {
    last = std::max(last, one.dependency.group);
  }
  return last;
}

}  // namespace

Result<> add_dependency_list(JobSpec& spec, Condition condition, std::string_view list,
                             bool has_steps) {
  std::optional<uint32_t> last_group;
  for (const std::string_view item : split(list, ',')) {
    const std::vector<std::string_view> alternatives = split(item, '|');
    if (alternatives.size() > 1 && !last_group) {
      last_group = last_group_of(spec);
    }
    const uint32_t group = alternatives.size() > 1 ? ++*last_group : 0;
    for (const std::string_view alternative : alternatives) {
      DROVER_CHECK(
          add_dependency(spec, {.condition = condition, .group = group}, alternative, has_steps));
    }
  }
  return {};
}

}  // namespace drover::frontend
