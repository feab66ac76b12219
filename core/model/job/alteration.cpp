#include "core/model/job/alteration.hpp"

#include <algorithm>

#include "core/model/job/command_paths.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover {
namespace {

/// Replaces {name} in the job's paths by its present name, so that its files keep their names when
/// the job is renamed.
void fix_name_in_paths(JobSpec& spec) {
  const std::string name = fill_path("{name}", {.name = spec.name});
  for_each_path(spec.command,
                [&](std::string& path) { path = with_placeholder(path, "name", name); });
}

Result<> alter_dependencies(JobSpec& spec, const Alteration& change) {
  const bool was_memberwise = spec.has_dependencies(true);
  if (change.dependencies) {
    spec.dependencies = *change.dependencies;
    spec.expected_dependencies = 0;
  }
  const std::vector<Dependency>& added = change.added_dependencies;
  if (added.size() > spec.expected_dependencies) {
    return fail(Fault::bad_dependency, "job {} does not expect that many more jobs to go before it",
                value_of(change.job));
  }
  spec.expected_dependencies -= added.size();
  spec.dependencies.insert(spec.dependencies.end(), added.begin(), added.end());
  if (was_memberwise || spec.has_dependencies(true)) {
    return fail(Fault::unsupported,
                "dependencies that go member by member cannot be changed; submit the array again");
  }
  return {};
}

}  // namespace

void note_replaced(const JobSpec& spec, Alteration& change) {
  std::vector<std::string> names;
  for (const std::string_view name : {kCores, kMemory, kGpus, kTimeLimit}) {
    const bool is_new = name == kTimeLimit
                            ? change.time_limit.has_value()
                            : change.resources && total_in(*change.resources, name) !=
                                                      total_in(spec.resources, name);
    if (is_new || std::ranges::count(change.replaced, name) > 0) {
      names.emplace_back(name);
    }
  }
  change.replaced = std::move(names);
}

Result<JobSpec> altered(JobSpec spec, const Alteration& change) {
  const auto take = [](auto& field, const auto& fresh) {
    if (fresh) {
      field = *fresh;
    }
  };
  if (change.name) {
    fix_name_in_paths(spec);
  }
  take(spec.name, change.name);
  take(spec.queue, change.queue);
  if (change.queue) {
    spec.other_queues.clear();
    spec.queue_position = 0;
  }
  take(spec.account, change.account);
  take(spec.qos, change.qos);
  take(spec.reservation, change.reservation);
  take(spec.resources, change.resources);
  take(spec.time_limit, change.time_limit);
  if (change.removes_time_limit()) {
    spec.time_limit.reset();
  }
  for (const std::string& name : spec.sweep ? change.replaced : std::vector<std::string>{}) {
    std::erase(spec.sweep->varying, name);
    spec.sweep->least.drop(name);
  }
  take(spec.deadline, change.deadline);
  take(spec.command.directory, change.directory);
  DROVER_CHECK(change.changes_dependencies() ? alter_dependencies(spec, change) : Result<>{});
  take(spec.cpu_limit, change.cpu_limit);
  take(spec.priority, change.priority);
  take(spec.rerunnable, change.rerunnable);
  take(spec.start_after, change.start_after);
  take(spec.mail, change.mail);
  take(spec.command.output, change.output);
  if (change.error) {
    spec.command.error = change.error->empty() ? std::nullopt : change.error;
  }
  if (change.max_running && !spec.array) {
    return fail(Fault::invalid, "only an array has a limit on running members");
  }
  if (change.max_running) {
    spec.array->max_running = change.max_running;
  }
  for (const Label& label : change.labels) {
    std::erase_if(spec.labels, [&](const Label& old) { return old.name == label.name; });
    if (!label.value.empty()) {
      spec.labels.push_back(label);
    }
  }
  DROVER_CHECK(validate(spec));
  return spec;
}

Alteration difference(JobNumber job, const JobSpec& before, const JobSpec& after) {
  Alteration change{job};
  const auto note = [&]<class Field>(auto& changed, Field JobSpec::* field) {
    if (before.*field != after.*field) {
      changed = after.*field;
    }
  };
  note(change.name, &JobSpec::name);
  note(change.queue, &JobSpec::queue);
  note(change.account, &JobSpec::account);
  note(change.qos, &JobSpec::qos);
  note(change.reservation, &JobSpec::reservation);
  note(change.resources, &JobSpec::resources);
  if (before.time_limit != after.time_limit) {
    change.time_limit = after.time_limit.value_or(Duration::max());
  }
  note(change.deadline, &JobSpec::deadline);
  note(change.dependencies, &JobSpec::dependencies);
  if (before.command.directory != after.command.directory) {
    change.directory = after.command.directory;
  }
  note(change.cpu_limit, &JobSpec::cpu_limit);
  note(change.priority, &JobSpec::priority);
  note(change.rerunnable, &JobSpec::rerunnable);
  note(change.start_after, &JobSpec::start_after);
  note(change.mail, &JobSpec::mail);
  if (before.array && after.array && before.array->max_running != after.array->max_running) {
    change.max_running = after.array->max_running;
  }
  if (before.command.output != after.command.output) {
    change.output = after.command.output;
  }
  if (before.command.error != after.command.error) {
    change.error = after.command.error.value_or("");
  }
  for (const Label& label : before.labels) {
    if (!after.label(label.name)) {
      change.labels.push_back({label.name});
    }
  }
  std::ranges::copy_if(after.labels, std::back_inserter(change.labels),
                       [&](const Label& label) { return before.label(label.name) != label.value; });
  return change;
}

}  // namespace drover
