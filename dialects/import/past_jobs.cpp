#include <algorithm>

#include "client/reports/sources.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/import/sources.hpp"

namespace drover::frontend::import {

Result<> import_accounting(const std::vector<std::string>& paths, Client* client,
                           ImportReport& import_report) {
  DROVER_TRY(const Workload log, read_logs(paths, limits::kCores));
  ImportPastJobs past;
  for (const Workload::Job& job : log.jobs) {
    if (const Credentials& who = log.associations[job.association];
        job.ended != Time{} && !who.user.empty()) {
      past.jobs.push_back(
          {who, static_cast<uint32_t>(log.cores_of(job)), job.time_limit, job.run, job.ended,
           job.gpus, std::max(job.ended - job.run - job.submitted, Duration(0)), job.has_failed});
    }
  }
  if (past.jobs.empty()) {
    return fail(Fault::invalid,
                "{} is not one of Torque's accounting logs, or has no job that has ended",
                quote(paths.front()));
  }
  std::ranges::sort(past.jobs, {}, &PastJob::ended);
  const size_t all = past.jobs.size();
  past.jobs.erase(past.jobs.begin(),
                  past.jobs.end() - static_cast<ptrdiff_t>(std::min(all, limits::kPastJobs)));
  DROVER_TRY(const PastJobsImported counted_now,
             client == nullptr ? PastJobsImported{past.jobs.size()}
                               : client->call<PastJobsImported>(std::move(past)));

  const std::string place = paths.size() == 1 ? paths.front() : "the accounting logs";
  if (counted_now.jobs > 0) {
    import_report.add(place, counted(counted_now.jobs, "job"),
                      carried_over("for fairshare and predictions, and for reports"));
  }
  if (all > counted_now.jobs) {
    import_report.add(place, counted(all - counted_now.jobs, "job"),
                      without_effect("counted before, or older than those that are"));
  }
  if (log.unusable > 0) {
    import_report.add(place, counted(log.unusable, "job"), without_effect(log.why_unusable));
  }
  return {};
}

}  // namespace drover::frontend::import
