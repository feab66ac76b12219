#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/steps/step_messages.hpp"
#include "dialects/slurm/commands/steps/step_options.hpp"

// Turns srun's options into a request for a part of the job's resources.
namespace drover::frontend::slurm {

/// The order in which tasks are numbered over the step's nodes.
struct Distribution {
  std::string method;  ///< block, cyclic, plane or arbitrary.
  uint32_t plane_size = 1;
  std::vector<uint32_t> node_of_task;  ///< For arbitrary.
};

struct StepSpec {
  steps::StepRequest request;
  Distribution distribution;
  /// Whether it asks for GPUs, or for none. Otherwise its tasks see all of the job's.
  bool chooses_gpus = false;
  bool has_own_job = false;  ///< srun has submitted the job for this step.
};

/// Returns the hosts in a list, or in the file that it names, in their order and with repeats.
Result<std::vector<std::string>> read_hosts(const std::string& list, bool is_file);

Result<StepSpec> read_step_spec(const ParsedArguments& words, const steps::JobDescription& job,
                                const Variables& variables);

}  // namespace drover::frontend::slurm
