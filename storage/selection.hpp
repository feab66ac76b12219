#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string_view>

#include "core/protocol/requests/campaign_requests.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Whether the job meets the query's conditions, apart from its ids and its time.
bool is_selected(const JobDefinition& job, const JobStatus& status, const ListJobs& query);
/// Whether for_each_candidate() finds only jobs that are selected, so that none has to be decoded.
bool is_decided_by_indexes(const ListJobs& query, const Reader& reader);

enum class JobTable : uint8_t { live, ended };

/// Visits the jobs of one table that the query may select, in its order and from its `from` on,
/// until `visit` returns false. The cost follows the narrowest of the query's conditions.
void for_each_candidate(const Reader& reader, const ListJobs& query, JobTable table,
                        const std::function<bool(JobNumber)>& visit);

/// Refuses conditions that are over a limit, or that the indexes cannot take.
Result<> check_selection(const ListJobs& query);

/// Gets a job or a whole array, with the ranges by which the selection names it, if it does.
using SelectedVisitor =
    std::function<Result<>(const JobDefinition&, const JobStatus&, std::span<const JobRange>)>;

/// Visits each job of a selection, and each array that may have a selected member. It stops at the
/// first error, and fails if a job that is named is unknown.
Result<> for_each_selected(const Reader& reader, const JobSelection& selection,
                           const SelectedVisitor& visit);

/// Whether a member is in any of the ranges that for_each_selected() gives for its array.
inline bool is_in_ranges(MemberIndex index, std::span<const JobRange> ranges) {
  return ranges.empty() ||
         std::ranges::any_of(ranges, [&](const JobRange& one) { return one.contains(index); });
}

/// Reads the records of jobs that come in order, which is much quicker than looking each one up.
class RecordCursors {
 public:
  /// They are valid until the next move.
  struct Payloads {
    std::string_view definition;
    std::string_view status;
  };

  RecordCursors(const View& view, bool is_backwards);
  Payloads move_to(JobNumber job, JobTable table);

 private:
  Cursor definitions_;
  Cursor live_;
  Cursor ended_;
  bool is_backwards_;
};

}  // namespace drover
