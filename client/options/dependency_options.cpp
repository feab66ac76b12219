#include "client/options/dependency_options.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "client/connection/job_names.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

Result<Dependency> parse_dependency(Condition condition, std::string_view text) {
  const auto [job, delay] = cut(trim(text), '+');
  const auto [id, suffix] = cut(job, ':');
  if (suffix && suffix != "each") {
    return fail(Fault::invalid, "{} is not a job id; separate ids with commas", quote(text));
  }
  Dependency dependency{.condition = condition, .memberwise = suffix.has_value()};
  DROVER_TRY(dependency.parent, parse_job_name(id));
  if (delay) {
    DROVER_TRY(dependency.delay, parse_duration(*delay));
  }
  return dependency;
}

}  // namespace

Result<> add_dependency_list(std::vector<Dependency>& dependencies, Condition condition,
                             std::string_view list) {
  std::optional<uint32_t> last_group;
  for (const std::string_view item : split(list, ',')) {
    const std::vector<std::string_view> alternatives = split(item, '|');
    if (alternatives.size() > 1 && !last_group) {
      last_group =
          dependencies.empty() ? 0 : std::ranges::max(dependencies, {}, &Dependency::group).group;
    }
    const uint32_t group = alternatives.size() > 1 ? ++*last_group : 0;
    for (const std::string_view alternative : alternatives) {
      DROVER_TRY(dependencies.emplace_back(), parse_dependency(condition, alternative));
      dependencies.back().group = group;
    }
  }
  return {};
}

}  // namespace drover::frontend
