#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/common/options.hpp"

// srun's options, and the variables that stand for them.
namespace drover::frontend::slurm {

inline constexpr std::string_view kGpuOptions =
    "gres gpus gpus-per-node gpus-per-task tres-per-task";
inline constexpr std::string_view kResourceOptions =
    "cpus-per-gpu cpus-per-task mem mem-per-cpu mem-per-gpu nodes ntasks ntasks-per-node";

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

/// Whether --cpu-bind gives each task cores of its own.
bool binds_each_task(const ParsedArguments& words);

}  // namespace drover::frontend::slurm
