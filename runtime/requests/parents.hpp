#pragma once

#include <map>
#include <vector>

#include "storage/reader.hpp"

namespace drover {

/// Checks that the job's parents exist, and turns a member's own number into its array and index.
/// `known` remembers the ids that earlier jobs of the same request named.
Result<> settle_parents(JobSpec& spec, const Reader& reader, std::map<JobId, JobId>& known);

/// Refuses dependencies by which the job would come to wait for itself.
Result<> check_no_cycle(JobNumber job, const std::vector<Dependency>& dependencies,
                        const Reader& reader);

}  // namespace drover
