#include "tests/simulation/dependency_rules.hpp"

#include <algorithm>

#include "tests/simulation/ensure.hpp"

namespace drover::test {
namespace {

bool is_skipped(const JobStatus& job) {
  return job.state == State::cancelled && job.outcome.reason == Reason::dependency;
}

}  // namespace

std::vector<JobId> DependencyRules::parts_of(const JobId& id) const {
  const std::optional<ArraySpec> array = store_->definition(id.number).value().spec.array;
  if (id.index || !array) {
    return {id};
  }
  std::vector<JobId> members;
  array->indexes.for_each([&](MemberIndex index) { members.push_back({id.number, index}); });
  return members;
}

std::vector<Dependency> DependencyRules::dependencies_of(const JobId& part) const {
  std::vector<Dependency> dependencies = store_->definition(part.number).value().spec.dependencies;
  for (Dependency& one : dependencies) {
    one.parent.index = one.memberwise ? part.index : one.parent.index;
  }
  std::set<uint32_t> met_groups;
  for (const Dependency& one : dependencies) {
    if (one.group != 0 && is_met(one)) {
      met_groups.insert(one.group);
    }
  }
  std::erase_if(dependencies,
                [&](const Dependency& one) { return met_groups.contains(one.group); });
  return dependencies;
}

bool DependencyRules::is_met(const Dependency& dependency) const {
  const std::vector<JobId> parts = parts_of(dependency.parent);
  const auto all = [&](const auto& holds) {
    return std::ranges::all_of(
        parts, [&](const JobId& part) { return holds(store_->status(part).value()); });
  };
  if (dependency.condition == Condition::started) {
    return all([&](const JobStatus& job) {
      return job.has_started() || (dependency.or_ended && has_ended(job.state));
    });
  }
  const auto any = [&](bool (DependencyRules::*holds)(const JobId&) const) {
    return std::ranges::any_of(parts, [&](const JobId& part) { return (this->*holds)(part); });
  };
  if (!all([](const JobStatus& job) { return has_ended(job.state); }) ||
      (dependency.heeds_halt && any(&DependencyRules::has_halted))) {
    return false;
  }
  if (dependency.condition == Condition::succeeded) {
    return all([](const JobStatus& job) { return job.state == State::succeeded; });
  }
  return dependency.condition == Condition::ended || any(&DependencyRules::has_failed);
}

bool DependencyRules::has_failed(const JobId& part) const {
  const JobStatus job = store_->status(part).value();
  if (!is_skipped(job)) {
    return job.state != State::succeeded;
  }
  return std::ranges::any_of(dependencies_of(part), [&](const Dependency& one) {
    return !is_met(one) && std::ranges::any_of(parts_of(one.parent),
                                               [&](const JobId& id) { return has_failed(id); });
  });
}

bool DependencyRules::has_halted(const JobId& part) const {
  const JobStatus job = store_->status(part).value();
  if (!is_skipped(job)) {
    return job.state == State::failed && job.outcome.exit_code == kHaltExitCode;
  }
  return std::ranges::any_of(dependencies_of(part), [&](const Dependency& one) {
    return one.heeds_halt && std::ranges::any_of(parts_of(one.parent),
                                                 [&](const JobId& id) { return has_halted(id); });
  });
}

bool DependencyRules::is_over(const JobId& part) const {
  const JobStatus job = store_->status(part).value();
  if (!is_skipped(job)) {
    return has_ended(job.state);
  }
  return std::ranges::all_of(dependencies_of(part), [&](const Dependency& one) {
    return (one.condition == Condition::started && is_met(one)) ||
           std::ranges::all_of(parts_of(one.parent), [&](const JobId& id) { return is_over(id); });
  });
}

void DependencyRules::check_parent_ran(const JobId& id, const Dependency& dependency,
                                       const std::set<AttemptId>& scripts_started) const {
  for (const JobId& part : parts_of(dependency.parent)) {
    const auto first = scripts_started.lower_bound({part, 0});
    const JobStatus parent = store_->status(part).value();
    // Nobody can know whether an attempt that was lost had started, so it counts as started.
    ensure((first != scripts_started.end() && first->job == part) ||
               (has_ended(parent.state) &&
                (dependency.or_ended || parent.outcome.reason == Reason::lost)),
           "job {} started before job {} had", to_string(id), to_string(part));
  }
}

void DependencyRules::check_may_start(const JobId& id, const std::set<AttemptId>& scripts_started,
                                      const std::set<AttemptId>& delivered) const {
  for (const Dependency& dependency : dependencies_of(id)) {
    ensure(is_met(dependency), "job {} started before its dependency was met", to_string(id));
    if (dependency.condition == Condition::started) {
      check_parent_ran(id, dependency, scripts_started);
      continue;
    }
    for (const JobId& part : parts_of(dependency.parent)) {
      ensure(is_over(part), "job {} started while something that job {} waited for was live",
             to_string(id), to_string(part));
      const JobStatus parent = store_->status(part).value();
      ensure(parent.state != State::succeeded || parent.kept.empty() ||
                 parent.kept.back().attempt != parent.attempts ||
                 delivered.contains({part, parent.attempts}),
             "job {} started before the output of job {} was delivered", to_string(id),
             to_string(part));
    }
  }
}

void DependencyRules::check_skips_were_due(JobNumber job) const {
  for (const JobId& part : parts_of({job})) {
    ensure(!is_skipped(store_->status(part).value()) ||
               !std::ranges::all_of(dependencies_of(part),
                                    [&](const Dependency& one) { return is_met(one); }),
           "job {} was skipped ({}), though its dependencies were met", to_string(part),
           store_->status(part).value().outcome.detail);
  }
}

}  // namespace drover::test
