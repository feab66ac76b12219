#include "dialects/lsf/commands/job_filter.hpp"

#include <vector>

#include "client/connection/job_names.hpp"
#include "dialects/common/job_lookup.hpp"
#include "dialects/lsf/values.hpp"
#include "os/host.hpp"

namespace drover::frontend::lsf {

std::string name_of(const JobView& job) {
  return job.definition.spec.name + (job.id.index ? fmt::format("[{}]", *job.id.index) : "");
}

Result<JobFilter> JobFilter::from(const ParsedArguments& words) {
  JobFilter filter;
  DROVER_TRY(filter.query.ids, parse_job_names(words.operands));
  std::erase(filter.query.ids, JobId{});
  const std::string user =
      words.value("u").value_or(filter.query.ids.empty() ? os::own_account().name : "all");
  filter.query.user = user == "all" ? std::nullopt : std::optional(user);
  filter.query.queue = words.value("q");
  filter.name_ = words.value("J");
  if (filter.name_) {
    select_names(filter.query, *filter.name_);
  }
  filter.project_ = words.value("P");
  filter.group_ = words.value("g");
  return filter;
}

bool JobFilter::admits(const JobView& job) const {
  const JobSpec& spec = job.definition.spec;
  // A group includes those below it, as /a does /a/b.
  if ((project_ && spec.account != project_) ||
      (group_ && !(spec.label(kGroupLabel).value_or("") + "/").starts_with(*group_ + "/"))) {
    return false;
  }
  const std::string& name = spec.name;
  return !name_ || name == name_ || name_of(job) == name_ ||
         (name_->ends_with('*') && name.starts_with(name_->substr(0, name_->size() - 1)));
}

}  // namespace drover::frontend::lsf
