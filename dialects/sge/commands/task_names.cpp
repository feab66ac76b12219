#include "dialects/sge/commands/task_names.hpp"

#include <utility>

#include "core/base/text.hpp"
#include "dialects/sge/values.hpp"

namespace drover::frontend::sge {

std::optional<Control> control_of_tasks(std::string_view name, Control change) {
  const auto [array, tasks] = cut(name, '.');
  const Result<JobId> id = parse_job_id(array);
  if (!id || id->index || !tasks ||
      tasks->find_first_not_of("0123456789-:") != std::string_view::npos) {
    return std::nullopt;
  }
  Result<TaskRange> range = parse_task_range(*tasks);
  if (!range) {
    return std::nullopt;
  }
  change.job = *id;
  change.members = std::move(range->array.indexes);
  return change;
}

}  // namespace drover::frontend::sge
