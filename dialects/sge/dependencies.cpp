#include "dialects/sge/dependencies.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "client/connection/job_names.hpp"
#include "client/connection/queries.hpp"
#include "core/base/text.hpp"
#include "core/model/status/dependency_status.hpp"
#include "dialects/common/job_lookup.hpp"

namespace drover::frontend::sge {
namespace {

bool has_halted(const JobView& job) {
  return dependency_status_of(job.status).passes_on == SkipCause::halt;
}

/// The jobs that -hold_jid with a name waits for: the live jobs of that name, and any that has
/// halted its successors by exiting with 100. Grid Engine keeps such a job in the queue until
/// someone deals with it. Here it counts until another job of that name is submitted.
Result<std::vector<JobView>> jobs_to_wait_for(const std::string& name, const Submitter& submitter) {
  // Live jobs are listed first, so that a job which ends in between is in one list or the other.
  DROVER_TRY(std::vector<JobView> jobs, own_jobs_named(name, false, submitter));
  DROVER_TRY(const auto ended_badly,
             own_jobs_named(name, true, submitter, {State::failed, State::cancelled}));
  // Listing the whole history is slow, and matters only if some job has halted its successors.
  if (std::ranges::any_of(ended_badly, has_halted)) {
    DROVER_TRY(jobs, own_jobs_named(name, true, submitter));
    keep_dependency_targets(jobs, submitter.now);
    std::erase_if(
        jobs, [](const JobView& job) { return has_ended(job.status.state) && !has_halted(job); });
  }
  return jobs;
}

/// Describes the jobs, with their arrays if `needs_arrays` is set and the server knows them.
Result<std::vector<JobView>> jobs_numbered(const std::vector<JobId>& ids, bool needs_arrays,
                                           const Submitter& submitter) {
  std::vector<JobView> jobs;
  std::vector<JobId> unknown = ids;
  if (needs_arrays && !ids.empty() && submitter.may_ask_server) {
    DROVER_TRY(Client client, submitter.connect());
    DROVER_TRY(unknown, for_each_job(client, {.ids = ids},
                                     [&](JobView& job) { jobs.push_back(std::move(job)); }));
  }
  std::ranges::transform(unknown, std::back_inserter(jobs),
                         [](const JobId& id) { return JobView{id}; });
  return jobs;
}

/// Whether each member can wait for the parent's member of the same index. Where the steps differ,
/// Grid Engine waits for several members, and Drover for the whole parent.
bool has_same_members(const JobSpec& spec, const JobView& parent) {
  const std::optional<ArraySpec>& theirs = parent.definition.spec.array;
  return !spec.array || !theirs || spec.array->indexes.ranges == theirs->indexes.ranges;
}

}  // namespace

Result<> add_dependencies(const Option& option, const Submitter& submitter, JobSpec& spec) {
  const bool is_memberwise = option.name == "hold_jid_ad";
  std::vector<JobId> ids;
  std::vector<JobView> parents;
  const std::string list = replace_all(option.value, ",", " ");
  for (const std::string_view item : words_of(list)) {
    // -terse prints an array's id with its range, as in "12.1-9:1".
    const bool has_range = starts_with_digit(item) && item.find(':') != std::string_view::npos;
    if (item == "0") {
      continue;  // Scripts write this when there is no job to wait for.
    }
    if (const Result<JobId> id = parse_job_name(has_range ? cut(item, '.').first : item)) {
      ids.push_back(*id);
      continue;
    }
    DROVER_TRY(std::vector<JobView> named, jobs_to_wait_for(std::string(item), submitter));
    std::ranges::move(named, std::back_inserter(parents));
  }
  DROVER_TRY(std::vector<JobView> numbered, jobs_numbered(ids, is_memberwise, submitter));
  std::ranges::move(numbered, std::back_inserter(parents));
  for (const JobView& parent : parents) {
    spec.dependencies.push_back({.condition = Condition::ended,
                                 .parent = parent.id,
                                 .memberwise = is_memberwise && has_same_members(spec, parent),
                                 .heeds_halt = true,
                                 .is_met_if_unknown = true});
  }
  return {};
}

}  // namespace drover::frontend::sge
