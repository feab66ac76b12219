#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/connection/client.hpp"

// What every dialect asks of the server, with the paging done.
namespace drover::cli {

/// Waits for an absent server for ten minutes, or as long as DROVER_PATIENCE says.
Result<Client> connect();
/// As connect(), but by default it waits for ever.
Result<Client> connect_to_wait();
/// With no `patience`, waits for ever.
Result<Client> connect(std::optional<Duration> patience, std::optional<std::string> token = {});

/// Connects for one call.
template <class Answer>
Result<Answer> ask(const Request& request) {
  return connect().and_then([&](Client client) { return client.call<Answer>(request); });
}

using JobVisitor = std::function<void(JobView&)>;

/// Returns the ids in the query that are unknown.
Result<std::vector<JobId>> for_each_job(Client& client, ListJobs query, const JobVisitor& visit);

/// Visits each member of an array, or just the job if it is not a whole array.
Result<> for_each_member(Client& client, JobView& job, const JobVisitor& visit);

/// As for_each_job, but with `members` an array gives way to its members.
Result<std::vector<JobId>> for_each_row(Client& client, const ListJobs& query, bool members,
                                        const JobVisitor& visit);

Result<JobView> find_job(Client& client, const JobId& id);

/// Sends many changes at once, and tells `on_reply` of each in order.
Result<> control_jobs(Client& client, const std::vector<Control>& controls,
                      const std::function<void(const Control&, const Result<Done>&)>& on_reply);

/// Fails if events after the cursor are gone.
Result<EventPage> events_after(Client& client, uint64_t cursor);
/// The cursor of the latest event.
Result<uint64_t> latest_event_cursor(Client& client);

/// The caller's own live jobs.
Result<std::vector<JobId>> own_live_jobs(Client& client);

/// Other users' jobs come without their commands and paths.
Result<> check_is_own(const JobView& job);
bool is_redacted(const JobView& job);
bool is_whole_array(const JobView& job);

/// One of the job's path templates, filled in as far as is known.
std::string resolve_path(const JobView& job, const std::string& path, const std::string& server);

}  // namespace drover::cli
