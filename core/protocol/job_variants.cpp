#include "core/protocol/job_variants.hpp"

#include <algorithm>
#include <utility>

namespace drover {

void swap_parts(JobVariant& variant, JobSpec& spec) {
  variant.name.swap(spec.name);
  variant.arguments.swap(spec.command.arguments);
  variant.added_environment.swap(spec.command.added_environment);
}

size_t count_jobs(const Submit& submit) {
  return submit.variants.empty() ? submit.jobs.size() : submit.variants.size();
}

std::vector<int64_t> sizes_of(const Submit& submit) {
  std::vector<int64_t> sizes(submit.jobs.size(), submit.variants.empty() ? 1 : 0);
  for (const JobVariant& variant : submit.variants) {
    ++sizes.at(variant.model);
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    sizes[i] *= submit.jobs[i].size();
  }
  return sizes;
}

size_t position_of(const Submit& submit, const JobSpec& spec) {
  const auto model = static_cast<uint32_t>(&spec - submit.jobs.data());
  const auto first = std::ranges::find(submit.variants, model, &JobVariant::model);
  return submit.variants.empty() ? model : static_cast<size_t>(first - submit.variants.begin());
}

void take_jobs(Submit& submit, const std::function<void(JobSpec&&)>& take) {
  std::vector<JobSpec> jobs = std::exchange(submit.jobs, {});
  if (submit.variants.empty()) {
    for (JobSpec& spec : jobs) {
      take(std::move(spec));
    }
  }
  for (JobVariant& variant : std::exchange(submit.variants, {})) {
    JobSpec spec = jobs.at(variant.model);
    swap_parts(variant, spec);
    take(std::move(spec));
  }
}

void expand_variants(Submit& submit) {
  std::vector<JobSpec> jobs;
  jobs.reserve(count_jobs(submit));
  take_jobs(submit, [&](JobSpec&& spec) { jobs.push_back(std::move(spec)); });
  submit.jobs = std::move(jobs);
}

}  // namespace drover
