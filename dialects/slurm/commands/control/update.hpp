#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/connection/client.hpp"

// The subjects of "scontrol update".

namespace drover::frontend::slurm {

/// One KEY=VALUE of the command line.
struct Assignment {
  std::string key;  ///< In lower case.
  std::string value;

  /// Whether the key is `name`, or at least `shortest` letters from its start.
  [[nodiscard]] bool is(std::string_view name, size_t shortest) const {
    return key.size() >= shortest && name.starts_with(key);
  }
};

using Assignments = std::vector<Assignment>;

/// The caller's live jobs that have this name. It fails if there are none.
Result<std::vector<JobId>> jobs_called(Client& client, const std::string& name);

/// These return the exit code, having tried each of the jobs or nodes.
Result<int> update_jobs(Client& client, const Assignments& assignments);
Result<int> update_nodes(Client& client, const Assignments& assignments);
Result<int> update_partition(Client& client, const Assignments& assignments);

}  // namespace drover::frontend::slurm
