#include "core/protocol/launch_templates.hpp"

#include <algorithm>

#include "core/model/job/command_paths.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover {

namespace {

template <class Fill>
void for_each_template(LaunchOrder& order, const Fill& fill, const Environment& added = {}) {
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
  environment.append(added);
  order.environment = pack(environment);
}

}  // namespace

void fill_member_number(LaunchOrder& order, JobNumber number) {
  for_each_template(order, [text = to_string(JobId{number})](std::string& pattern) {
    pattern = with_placeholder(pattern, "number", text);
  });
}

void fill_row(LaunchOrder& order, const Sweep& sweep, const SweepRow& row) {
  Environment variables;
  for (size_t column = 0; column < row.values.size(); ++column) {
    variables.variables.push_back({sweep.columns.at(column), row.values[column]});
  }
  for_each_template(
      order, [&](std::string& pattern) { pattern = with_row(pattern, sweep.columns, row.values); },
      variables);
}

void fill_for_old_agent(LaunchOrder& order) {
  const NodeRole& role = order.node_role;
  const Placeholders values{.attempt = order.attempt,
                            .time_limit = role.time_limit,
                            .shares = role.shares,
                            .gpus = role.own().resources.others.of(kGpus),
                            .started = role.started};
  for_each_template(order, [&](std::string& pattern) {
    for (const std::string_view name : {"number", "script", "restarted", "host_ranges", "slot_runs",
                                        "core_runs", "gpu_ids", "gpus", "start_time", "end_time"}) {
      if (uses_placeholder(pattern, name)) {
        pattern =
            with_placeholder(pattern, name, fill_template(fmt::format("{{{}}}", name), values));
      }
    }
  });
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
