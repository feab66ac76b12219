#include "core/protocol/pipeline.hpp"

#include <algorithm>
#include <set>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/protocol/job_variants.hpp"

namespace drover {
namespace {

Result<> check_pairing(const JobSpec& child, const JobSpec& parent) {
  if (!child.array || !parent.array) {
    return fail(
        Fault::bad_dependency,
        "only an array can wait for another member by member, and {} is none; leave out :each",
        child.array ? "step " + quote(parent.step) : quote(child.name));
  }
  std::optional<MemberIndex> unmatched;
  child.array->indexes.for_each([&](MemberIndex index) {
    unmatched = unmatched || parent.array->indexes.contains(index) ? unmatched : index;
  });
  return unmatched
             ? fail(Fault::bad_dependency,
                    "step {} has no member {} to wait for; give both the same rows or indexes",
                    quote(parent.step), *unmatched)
             : Result<>{};
}

using Graph = std::map<std::string_view, std::set<std::string_view>>;

/// Each step that is left waits for another that is left, so following them leads into a cycle.
std::string describe_cycle(const Graph& parents) {
  constexpr size_t kMostNamed = 20;
  std::vector<std::string> path;
  std::map<std::string_view, size_t> seen;
  std::string_view step = parents.begin()->first;
  for (; seen.try_emplace(step, path.size()).second; step = *parents.at(step).begin()) {
    path.push_back(quote(step));
  }
  path.erase(path.begin(), path.begin() + static_cast<ptrdiff_t>(seen.at(step)));
  if (path.size() > kMostNamed) {
    path.resize(kMostNamed);
    path.emplace_back("...");
  }
  path.push_back(quote(step));
  return join(path, " waits for ");
}

}  // namespace

Pipeline::Pipeline(const Submit& submit) : jobs_by_model_(submit.jobs.size()) {
  for (uint32_t position = 0; position < count_jobs(submit); ++position) {
    const uint32_t model = submit.variants.empty() ? position : submit.variants[position].model;
    const bool is_first = jobs_by_model_.at(model)++ == 0;
    if (const std::string& name = submit.jobs[model].step; !name.empty()) {
      Step& step = steps_[name];
      step.positions.push_back(position);
      step.models.insert(step.models.end(), is_first ? 1 : 0, model);
    }
  }
}

Result<size_t> Pipeline::check(const JobSpec& spec, const Submit& submit) const {
  size_t parents = 0;
  for (const auto& [name, dependency] : spec.step_dependencies) {
    const auto step = steps_.find(name);
    if (step == steps_.end()) {
      return fail(
          Fault::bad_dependency,
          R"({} waits for {}, which is neither a job's id nor the "step" of a job that is submitted with it)",
          quote(spec.name), quote(name));
    }
    const size_t jobs = step->second.positions.size();
    if (dependency.group != 0 && jobs > 1) {
      return fail(Fault::unsupported,
                  "step {} has several jobs, so it cannot be one of several alternatives",
                  quote(name));
    }
    for (const uint32_t model :
         dependency.memberwise ? step->second.models : std::vector<uint32_t>{}) {
      DROVER_CHECK(check_pairing(spec, submit.jobs[model]));
    }
    parents += jobs;
    if (parents > limits::kDependencies) {
      break;
    }
  }
  return parents;
}

Result<> Pipeline::check(const Submit& submit) const {
  size_t all = 0;
  for (size_t model = 0; model < submit.jobs.size(); ++model) {
    const JobSpec& spec = submit.jobs[model];
    if (spec.step_dependencies.empty()) {
      continue;
    }
    DROVER_TRY(const size_t parents, check(spec, submit));
    all += parents * jobs_by_model_[model];
    if (parents > limits::kDependencies || all > limits::kDependenciesPerSubmission) {
      return fail(Fault::over_limit,
                  "a job may wait for {} others, and a submission may have {} dependencies in all; "
                  "make the steps sweeps, or put a step of one job between them",
                  limits::kDependencies, limits::kDependenciesPerSubmission);
    }
    JobSpec resolved = spec;
    resolve(resolved, JobNumber{1});
    DROVER_CHECK(validate(resolved));
  }
  return all == 0 ? Result<>{} : check_no_cycle(submit);
}

Result<> Pipeline::check_no_cycle(const Submit& submit) const {
  Graph parents;
  Graph children;
  for (const JobSpec& spec : submit.jobs) {
    for (const StepDependency& dependency : spec.step_dependencies) {
      parents[spec.step].insert(dependency.step);
      children[dependency.step].insert(spec.step);
    }
  }
  std::vector<std::string_view> free;
  for (const auto& [name, step] : steps_) {
    free.insert(free.end(), parents.contains(name) ? 0 : 1, name);
  }
  while (!free.empty()) {
    const std::string_view step = free.back();
    free.pop_back();
    for (const std::string_view child : children[step]) {
      if (parents.at(child).erase(step); parents.at(child).empty()) {
        parents.erase(child);
        free.push_back(child);
      }
    }
  }
  return parents.empty() ? Result<>{}
                         : fail(Fault::bad_dependency,
                                "the steps form a cycle: {}; remove one of those dependencies",
                                describe_cycle(parents));
}

void Pipeline::resolve(JobSpec& spec, JobNumber first) const {
  for (auto& [name, dependency] : std::exchange(spec.step_dependencies, {})) {
    for (const uint32_t position : steps_.at(name).positions) {
      dependency.parent = {JobNumber{value_of(first) + position}};
      spec.dependencies.push_back(dependency);
    }
  }
}

}  // namespace drover
