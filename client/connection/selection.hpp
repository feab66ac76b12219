#pragma once

#include <functional>
#include <span>

#include "client/connection/queries.hpp"

namespace drover::frontend {

// The one selection of jobs that the commands and the API take, and what they do with it.

/// One of the conditions of a selection, as an option of a command and a parameter of the API.
struct SelectionOption {
  std::string_view name;
  std::string_view value_name;
  std::string_view help;
  Result<> (*apply)(ListJobs& filter, const std::string& value);
};

std::span<const SelectionOption> selection_options();

/// Whether the filter leaves out any job.
bool has_conditions(const ListJobs& filter);
/// Whether it has conditions that each member of an array meets or fails by itself.
inline bool goes_by_member(const ListJobs& filter) {
  return filter.states != kAllStates || !filter.reasons.empty();
}

/// Whether a listing with this filter is meant to have ended jobs in it.
bool asks_for_ended(const ListJobs& filter);

/// Narrows a filter for a change to live jobs. It refuses one that only ended jobs can meet, since
/// an array with such members would otherwise be changed as a whole.
Result<ListJobs> for_live_jobs(ListJobs filter);

/// Keeps a selection that names neither jobs nor a user to this user's jobs.
JobSelection kept_to(const std::string& user, JobSelection selection);
/// Makes a selection take ended jobs too.
JobSelection with_ended(JobSelection selection);

enum class Arrays : uint8_t { whole, by_member };

/// Visits the selected jobs. An array that is named with a range is always visited by member. A
/// whole array is visited if any of its members may be selected. Returns the ids that are unknown.
Result<std::vector<JobId>> for_each_selected(Client& client, const JobSelection& selection,
                                             Arrays arrays, const JobVisitor& visit);

/// The ids of what for_each_selected() visits. It fails if one that is named is unknown.
Result<std::vector<JobId>> selected_ids(Client& client, const JobSelection& selection,
                                        Arrays arrays);

using ReplyVisitor = std::function<void(const JobId&, const Result<Done>&)>;

/// Sends the change to each selected job, or to the selected members of each array. A job that was
/// not named gets no reply if its state rules the change out.
Result<> control_selected(Client& client, const Control& change, const JobSelection& selection,
                          const ReplyVisitor& on_reply);

/// Refuses a queue or a campaign that does not exist, which is likely to be mistyped.
Result<> check_names_exist(Client& client, const ListJobs& filter);

Result<> check_queue_exists(Client& client, const std::string& name);

}  // namespace drover::frontend
