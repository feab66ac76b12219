#pragma once

#include <vector>

#include "client/connection/client.hpp"
#include "core/model/job/dependency.hpp"

// Carries out -W depend=before*. A successor is a job that was submitted with on:N, and is named by
// the `parent` of its entry.
namespace drover::frontend::pbs {

/// Refuses successors that cannot take the dependency, so that no job is submitted in vain.
Result<> check_successors(Client& client, const std::vector<Dependency>& successors);

/// Makes the successors wait for `job`.
Result<> add_successors(Client& client, const JobId& job,
                        const std::vector<Dependency>& successors);

}  // namespace drover::frontend::pbs
