#pragma once

#include <functional>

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

}  // namespace drover
