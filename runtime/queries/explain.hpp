#pragma once

#include <vector>

#include "storage/reader.hpp"

namespace drover {

/// Why a job is in its state and, if it waits, when it should start. Give it a snapshot.
Result<Explanation> explain(const Reader& reader, const Policy& policy, const JobId& id,
                            const Caller& viewer, Time now);

/// Each node with what its running jobs take of it.
std::vector<NodeView> view_nodes(const Reader& reader);

NamedAmounts licences_in_use(const Reader& reader);

}  // namespace drover
