#pragma once

#include "storage/reader.hpp"

// Builds pages of jobs for clients. The Reader must be on a snapshot, so that the indexes and the
// records agree.
namespace drover {

std::optional<JobView> find_job(const Reader& reader, const JobId& id);
/// Jobs that are not the viewer's are redacted.
Result<JobPage> list_jobs(const Reader& reader, const ListJobs& query, const Caller& viewer);
Result<MemberPage> list_members(const Reader& reader, const ListMembers& query,
                                const Caller& viewer);

}  // namespace drover
