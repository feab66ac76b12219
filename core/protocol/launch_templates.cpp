#include "core/protocol/launch_templates.hpp"

#include <algorithm>

#include "core/model/job/command_paths.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover {

void fill_member_number(LaunchOrder& order, JobNumber number) {
  const auto fill = [text = to_string(JobId{number})](std::string& pattern) {
    pattern = with_placeholder(pattern, "number", text);
  };
  Command& command = order.command;
  for_each_path(command, fill);
  if (command.fills_arguments) {
    std::ranges::for_each(command.arguments, fill);
  }
  Environment environment = order.environment.unpack().value();
  for (Variable& variable : environment.variables) {
    if (variable.is_template) {
      fill(variable.value);
    }
  }
  order.environment = pack(environment);
}

void update_bound_variables(Packed<Environment>& packed, const JobSpec& spec) {
  Environment environment = packed.unpack().value();
  for (const Binding& binding : environment.bindings) {
    std::erase_if(environment.variables,
                  [&](const Variable& old) { return old.name == binding.variable; });
    if (std::string value = spec.text_of(binding.field); !value.empty()) {
      environment.variables.push_back({binding.variable, std::move(value)});
    }
  }
  packed = pack(environment);
}

}  // namespace drover
