#include "runtime/requests/alterations.hpp"

#include <algorithm>
#include <map>

#include "actors/job/job.hpp"
#include "config/server/credentials.hpp"
#include "runtime/hook/hook.hpp"
#include "runtime/requests/parents.hpp"
#include "runtime/requests/queue_chooser.hpp"
#include "runtime/requests/submissions.hpp"
#include "storage/listing.hpp"

namespace drover {
namespace {

Result<JobView> find_own(const Caller& caller, JobNumber number, const Reader& reader) {
  std::optional<JobView> job = find_job(reader, {number});
  if (const JobId member = reader.resolve({number}); member.index) {
    return fail(Fault::invalid, "job {} is {}, and an array's members change together; name job {}",
                value_of(number), to_string(member), value_of(member.number));
  }
  if (!job) {
    return unknown_job({number});
  }
  DROVER_CHECK(check_may_change(caller, job->definition));
  if (has_ended(job->status.state)) {
    return fail(Fault::wrong_state, "job {} has already ended", value_of(number));
  }
  return std::move(*job);
}

/// Removes the QOS and the properties that a job got only from the queue which it is leaving.
void remove_queue_defaults(const QueueConfig& queue, const Alteration& change, JobSpec& spec) {
  if (!change.qos && spec.qos == queue.job_policy.default_qos) {
    spec.qos.clear();
  }
  for (Chunk& chunk : spec.resources.chunks) {
    std::erase_if(chunk.properties, [&](const std::string& property) {
      return property != kWindows && (std::ranges::count(queue.properties, property) > 0 ||
                                      (queue.scavenges && property == kScavenge));
    });
  }
}

Result<> settle_new_parents(JobDefinition& job, const Reader& reader) {
  std::map<JobId, JobId> known;
  DROVER_CHECK(settle_parents(job.spec, reader, known));
  return check_no_cycle(job.number, job.spec.dependencies, reader);
}

/// Adds to the change what the site's hook makes of it.
Result<> apply_hook(const JobDefinition& job, Alteration& change, const Caller& caller,
                    const ServerConfig& config, const Reader& reader, Time now) {
  const Caller owner = owner_as_caller(job, caller);
  DROVER_TRY(const JobSpec asked, altered(job.spec, change));
  DROVER_TRY(const JobSpec allowed,
             hook_change(asked, {&job, &owner, &caller}, config, reader, now));
  const Alteration more = difference(job.number, asked, allowed);
  const auto take = [&](auto... fields) {
    ((change.*fields = more.*fields ? more.*fields : change.*fields), ...);
  };
  take(&Alteration::name, &Alteration::queue, &Alteration::account, &Alteration::qos,
       &Alteration::reservation, &Alteration::resources, &Alteration::time_limit,
       &Alteration::priority, &Alteration::rerunnable);
  return {};
}

Result<> settle_credentials(JobDefinition& job, const Alteration& change, const Caller& caller,
                            const Policy& policy, const Reader& reader, Time now) {
  Credentials who = job.spec.credentials(job.owner);
  if (change.queue || change.account || change.qos) {
    if (const Result<> settled = resolve_credentials(who, owner_as_caller(job, caller), policy);
        !settled &&
        (caller.authority == Authority::user || settled.error().fault != Fault::forbidden)) {
      return tl::unexpected(settled.error());
    }
    job.spec.account = who.account;
    job.spec.qos = who.qos;
  }
  if (!job.spec.reservation.empty() && (change.reservation || change.needs_admission()) &&
      policy.queue(who.queue) != nullptr) {
    return check_reservation(job.spec, who, policy, reader.bookings(), now);
  }
  return {};
}

}  // namespace

Caller owner_as_caller(const JobDefinition& job, Caller caller) {
  if (caller.user != job.owner) {
    caller.user = job.owner;
    caller.groups.clear();
  }
  caller.groups.push_back(job.spec.group);
  return caller;
}

Result<JobAlteration> prepare_alteration(const Caller& caller, Alteration change,
                                         const ServerConfig& config, const Reader& reader,
                                         Time now) {
  const Policy& policy = config.policy;
  DROVER_TRY(JobView found, find_own(caller, change.job, reader));
  JobDefinition& job = found.definition;
  if ((change.output || change.error || change.directory) && !caller.owns(job)) {
    return fail(Fault::forbidden, "only its owner may say where a job works and writes");
  }
  DROVER_CHECK(has_hook(config) ? apply_hook(job, change, caller, config, reader, now)
                                : Result<>{});
  note_replaced(job.spec, change);
  const QueueConfig* old_queue = policy.queue(job.spec.queue);
  const bool was_for_windows = job.spec.resources.lists(kWindows);
  const Caller owner = owner_as_caller(job, caller);
  QueueChooser chooser(owner, config, reader, now);
  if (!change.queue && (change.needs_admission() || change.reservation)) {
    job.spec.other_queues = chooser.alter_others(job.spec, change);
  }
  DROVER_TRY(job.spec, altered(std::move(job.spec), change));
  DROVER_CHECK(check_deadline(change.deadline, policy, now));
  DROVER_CHECK(change.changes_dependencies() ? settle_new_parents(job, reader) : Result<>{});
  // A new resource request does not turn a Windows script into one for Linux.
  if (was_for_windows) {
    job.spec.resources.add_property(kWindows);
    for (QueueChoice& other : job.spec.other_queues) {
      other.resources.add_property(kWindows);
    }
  }
  if (change.queue) {
    remove_queue_defaults(old_queue == nullptr ? QueueConfig{} : *old_queue, change, job.spec);
    DROVER_CHECK(chooser.choose(job.spec));
  }
  DROVER_CHECK(settle_credentials(job, change, caller, policy, reader, now));
  return JobAlteration{caller, std::move(change), std::move(job),
                       found.status.state_counts().live()};
}

Result<std::pair<JobNumber, Reorder>> prepare_swap(const Caller& caller, const Swap& swap,
                                                   const Reader& reader) {
  if (swap.one == swap.other) {
    return fail(Fault::invalid, "name two different jobs");
  }
  std::vector<std::pair<Time, JobNumber>> places;
  for (const JobNumber number : {swap.one, swap.other}) {
    DROVER_TRY(const JobView job, find_own(caller, number, reader));
    if (job.status.state_counts()[State::queued] == 0) {
      return fail(Fault::wrong_state, "job {} is {}, and only queued jobs have places in line",
                  value_of(number), to_string(job.status.state));
    }
    places.emplace_back(demand_of(job.definition, job.status).since, number);
  }
  const auto [first, second] = std::minmax(places[0], places[1]);
  // Jobs that have waited equally long are ordered by number, which the tie break overrides. The
  // job that is ahead moves back first, so that a crash between the two steps puts no job ahead of
  // its turn.
  const Duration tie_break(first.first == second.first ? 1 : 0);
  return std::pair(first.second,
                   Reorder{caller, second.first + tie_break, second.second, first.first});
}

}  // namespace drover
