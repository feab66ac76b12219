#include "dialects/sge/commands/job_details.hpp"

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <string>
#include <vector>

#include "client/connection/job_names.hpp"
#include "client/connection/queries.hpp"
#include "client/text/dates.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/common/job_lookup.hpp"

namespace drover::frontend::sge {
namespace {

void print_detail(std::string_view name, const std::string& value) {
  if (!value.empty()) {
    print(fmt::format("{:<28}{}\n", fmt::format("{}:", name), printable(value)));
  }
}

void print_usage(const JobView& job) {
  if (job.status.state != State::running) {
    return;
  }
  const Usage usage = job.status.outcome.usage.value_or(Usage{});
  const int64_t seconds = whole_seconds(usage.cpu);
  print_detail(fmt::format("usage {:>9}", job.id.index.value_or(1)),
               fmt::format("cpu={:02}:{:02}:{:02}, maxvmem={}", seconds / 3600, seconds / 60 % 60,
                           seconds % 60,
                           usage.peak_memory.count == 0 ? "N/A" : format_size(usage.peak_memory)));
}

Result<> print_details(Client& client, JobView& job) {
  constexpr size_t kRuleWidth = 62;
  const JobSpec& spec = job.definition.spec;
  print(std::string(kRuleWidth, '=') + "\n");
  print_detail("job_number", to_string(JobId{job.id.number}));
  print_detail("submission_time", format_local(job.definition.submitted, "%a %b %e %T %Y"));
  print_detail("owner", job.definition.owner);
  print_detail("sge_o_host", job.definition.submit_host);
  print_detail("account", spec.account.empty() ? "sge" : spec.account);
  print_detail("cwd", is_redacted(job)
                          ? ""
                          : resolve_path(job, spec.command.directory, client.server_name()));
  print_detail("job_name", spec.name);
  print_detail("hard_queue_list", spec.queue);
  if (spec.array) {
    const std::vector<IndexRange>& ranges = spec.array->indexes.ranges;
    print_detail("job-array tasks", fmt::format("{}-{}:{}", ranges.front().first,
                                                ranges.back().last, ranges.front().step));
  }
  return job.status.state_counts()[State::running] > 0 ? for_each_member(client, job, print_usage)
                                                       : Result<>{};
}

}  // namespace

Result<int> show_job_details(std::string_view list) {
  DROVER_TRY(const Submitter submitter, Submitter::here());
  DROVER_TRY(Client client, connect());
  std::vector<JobView> jobs;
  for (const std::string_view item : split(list, ',')) {
    if (const Result<JobId> id = parse_job_name(item)) {
      DROVER_CHECK(for_each_job(client, {.ids = {*id}},
                                [&](JobView& job) { jobs.push_back(std::move(job)); }));
    } else {
      DROVER_TRY(std::vector<JobView> named, own_jobs_named(std::string(item), false, submitter));
      std::ranges::move(named, std::back_inserter(jobs));
    }
  }
  std::erase_if(jobs, [](const JobView& job) { return has_ended(job.status.state); });
  if (jobs.empty()) {
    const std::string names = printable(replace_all(list, ",", ", "));
    std::fputs(fmt::format("Following jobs do not exist: \n{}\n", names).c_str(), stderr);
    return 1;
  }
  for (JobView& job : jobs) {
    DROVER_CHECK(print_details(client, job));
  }
  return 0;
}

}  // namespace drover::frontend::sge
