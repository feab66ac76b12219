#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/protocol/requests/job_requests.hpp"
#include "dialects/common/task_shape.hpp"
#include "dialects/slurm/commands/listing/formats.hpp"

// Reads a job's request and allocation back into Slurm's terms. The job is the only source, so the
// answers follow any later change to it.

namespace drover::frontend::slurm {

/// The label in which sbatch names the options that cannot be told from the amounts.
inline constexpr std::string_view kGivenLabel = "given";
/// Whether the job was submitted with this option, such as "mem-per-cpu".
bool was_given(const JobSpec& spec, std::string_view option);
/// Whether it has a script, which a job of srun or salloc does not.
bool is_batch(const JobSpec& spec);

/// What a job demands of its nodes.
struct NodeDemands {
  std::vector<std::string> features;
  std::vector<std::string> hosts;
  std::vector<std::string> excluded;
  Bytes disk;
};

NodeDemands demands_in(const std::vector<std::string>& constraints);
NodeDemands demands_of(const JobSpec& spec);
/// Returns the constraints that stand for these demands, but for the hosts.
std::vector<std::string> constraints_of(const NodeDemands& demands);

/// The inverse of request_for(). It takes all tasks to be like the first.
TaskShape shape_of(const JobSpec& spec);

/// The queues in which a waiting job may start, or the one in which it did.
std::vector<std::string> queues_of(const JobView& job);
std::vector<std::string> nodes_of(const JobStatus& status);
uint64_t task_count(const JobSpec& spec);
uint64_t node_count(const JobView& job);

Tres requested(const JobSpec& spec);
/// What the job's attempt got, or else what the job asks for.
Tres allocated(const JobView& job);

}  // namespace drover::frontend::slurm
