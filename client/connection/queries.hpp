#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/connection/client.hpp"

// The requests that all front ends make. These functions fetch long answers page by page.
namespace drover::frontend {

/// Makes a client for this host's cluster. It waits for an unreachable server for ten minutes, or
/// for as long as DROVER_PATIENCE says.
Result<Client> connect();
/// Like connect(), but without DROVER_PATIENCE the client waits for ever.
Result<Client> connect_to_wait();
/// If `patience` is absent, the client waits for ever.
Result<Client> connect(std::optional<Duration> patience, std::optional<std::string> token = {});

/// Connects, sends one request, and returns its response.
template <class Answer>
Result<Answer> ask(const Request& request) {
  return connect().and_then([&](Client client) { return client.call<Answer>(request); });
}

using JobVisitor = std::function<void(JobView&)>;

/// Visits each job that the query selects. Returns those of the query's ids that the server does
/// not know.
Result<std::vector<JobId>> for_each_job(Client& client, ListJobs query, const JobVisitor& visit);

/// Visits each member of an array, or just the job if it is not a whole array. Members that are in
/// none of `states` may be left out.
Result<> for_each_member(Client& client, JobView& job, const JobVisitor& visit,
                         StateSet states = kAllStates);
/// Visits those members of an array that the query lists.
Result<> for_each_member(Client& client, const JobView& array, ListMembers query,
                         const JobVisitor& visit);

/// If the array has been altered, a member that began before has the definition that it ran under.
const JobDefinition& definition_of_member(const JobView& array, const MemberPage& page,
                                          const JobStatus& member);

/// Like for_each_job(), but if `members` is set it visits an array's members in place of the array.
Result<std::vector<JobId>> for_each_row(Client& client, const ListJobs& query, bool members,
                                        const JobVisitor& visit);

Result<JobView> find_job(Client& client, const JobId& id);

/// Joins all the pages of the answer.
Result<StepPage> fetch_steps(Client& client, ListSteps query);

/// Sends `count` requests without waiting for each, and calls `on_reply` for them in their order.
Result<> call_each(Client& client, size_t count, const std::function<Request(size_t)>& request_at,
                   const std::function<void(size_t, const Result<Done>&)>& on_reply);
/// Like call_each(), with the same change for each job.
Result<> control_jobs(Client& client, const Control& control, const std::vector<JobId>& jobs,
                      const std::function<void(const JobId&, const Result<Done>&)>& on_reply);

/// Alters each job as `alteration_of` says, without waiting for one before the next. It calls
/// `on_reply` for the ids in their order.
Result<> alter_jobs(Client& client, const std::vector<JobId>& ids,
                    const std::function<Result<Alteration>(const JobView&)>& alteration_of,
                    const std::function<void(const JobId&, const Result<Done>&)>& on_reply);

/// Returns the next page of events. It fails if some of those after the cursor have left the
/// history, so that a reader never misses one silently.
Result<EventPage> events_after(Client& client, uint64_t cursor);
/// The cursor of the latest event.
Result<uint64_t> latest_event_cursor(Client& client);

/// The ids of the caller's jobs that have not ended.
Result<std::vector<JobId>> own_live_jobs(Client& client);

/// Fails, saying why, unless the caller may read the job's output.
Result<> check_is_own(const JobView& job);
/// Whether the server has left out the job's command and paths, as it does for other users' jobs.
bool is_redacted(const JobView& job);
/// Whether this is an array itself, and not a single job or one member.
bool is_whole_array(const JobView& job);

/// Fills in one of the job's path templates, as far as the values are known.
std::string resolve_path(const JobView& job, const std::string& path, const std::string& server);

}  // namespace drover::frontend
