#include "dialects/common/job_lookup.hpp"

#include <map>

#include "client/connection/queries.hpp"
#include "os/files.hpp"

namespace drover::frontend {

void select_names(ListJobs& query, const std::string& pattern) {
  if (const size_t special = pattern.find_first_of("*?[\\"); special == std::string::npos) {
    query.names = {pattern};
  } else {
    query.name_start = pattern.substr(0, special);
  }
}

Result<std::vector<JobView>> own_jobs_named(const std::string& pattern, bool with_ended,
                                            const Submitter& submitter, StateSet states) {
  std::vector<JobView> jobs;
  if (!submitter.may_ask_server) {
    return jobs;
  }
  DROVER_TRY(Client client, submitter.connect());
  ListJobs query{.user = submitter.account.name,
                 .ended_since = with_ended ? std::optional(Time{}) : std::nullopt};
  query.states = states;
  select_names(query, pattern);
  DROVER_CHECK(for_each_job(client, query, [&](JobView& job) {
    const std::string& name = job.definition.spec.name;
    if (name == pattern || os::matches_pattern(name, pattern, false)) {
      jobs.push_back(std::move(job));
    }
  }));
  return jobs;
}

void keep_dependency_targets(std::vector<JobView>& jobs, Time now) {
  constexpr Duration kRemembered = std::chrono::hours(1);
  std::map<std::string, JobId> latest_by_name;
  JobId latest;
  for (const JobView& job : jobs) {
    latest = latest_by_name[job.definition.spec.name] = job.id;
  }
  std::erase_if(jobs, [&](const JobView& job) {
    return has_ended(job.status.state) && job.id != latest &&
           (job.id != latest_by_name.at(job.definition.spec.name) ||
            job.status.ended < now - kRemembered);
  });
}

}  // namespace drover::frontend
