#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/steps/step_messages.hpp"
#include "dialects/common/options.hpp"

// Reads srun's options, and turns them into a request for a part of the job's resources.
namespace drover::frontend::slurm {

using Variables = std::map<std::string, std::string>;

Variables variables_in(const std::vector<std::string>& entries);
/// An empty variable counts as unset.
std::optional<std::string> value_in(const Variables& variables, const std::string& name);

Result<ParsedArguments> parse_srun_options(const Arguments& arguments);
/// Whether the option says nothing about a job that srun submits.
bool is_for_step_alone(const Option& option);
/// Puts the options that variables such as SLURM_NTASKS give before those of the command line.
void add_options_from(const Variables& variables, ParsedArguments& words);
/// Refuses the options that a step cannot honour, and warns of those that have no effect on one.
Result<> check_step_options(const ParsedArguments& words);

/// The order in which tasks are numbered over the step's nodes.
struct Distribution {
  std::string method;  ///< block, cyclic, plane or arbitrary.
  uint32_t plane_size = 1;
  std::vector<uint32_t> node_of_task;  ///< For arbitrary.
};

struct StepWish {
  steps::StepRequest request;
  Distribution distribution;
  /// Whether it asks for GPUs, or for none. Otherwise its tasks see all of the job's.
  bool chooses_gpus = false;
  bool has_own_job = false;  ///< srun has submitted the job for this step.
};

Result<StepWish> read_step_wish(const ParsedArguments& words, const steps::JobDescription& job,
                                const Variables& variables);

/// Whether --cpu-bind gives each task cores of its own.
bool binds_each_task(const ParsedArguments& words);

}  // namespace drover::frontend::slurm
