#pragma once

#include "storage/reader.hpp"

// Pages of jobs for clients. Give these a Reader on a snapshot.
namespace drover {

std::optional<JobView> find_job(const Reader& reader, const JobId& id);
/// Jobs that are not the viewer's are redacted.
Result<JobPage> list_jobs(const Reader& reader, const ListJobs& query, const Caller& viewer);
Result<MemberPage> list_members(const Reader& reader, const ListMembers& query,
                                const Caller& viewer);

}  // namespace drover
