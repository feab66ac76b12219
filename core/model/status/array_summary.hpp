#pragma once

#include "core/model/job/job_spec.hpp"
#include "core/model/status/job_status.hpp"

// How an array's own status follows from those of its members.
namespace drover {

/// Adds a member that has ended to those counts of the tally that depend on how it ended.
void count_end(const JobStatus& member, ArrayTally& tally);
/// Takes a member off those counts again, before it is retried.
void uncount_end(const JobStatus& member, ArrayTally& tally);

/// Whether so many members have failed that the rest are to be held.
bool has_too_many_failures(const JobStatus& job, const JobSpec& spec);

/// Sets an array's state from its tally, and its outcome once every member has ended.
void summarise_array(JobStatus& array, const JobSpec& spec, Time now);

}  // namespace drover
