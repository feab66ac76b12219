#include "dialects/slurm/commands/steps/step_options.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/options.hpp"

namespace drover::frontend::slurm {
namespace {

using enum Takes;

// clang-format off
constexpr auto kSrunOptions = std::to_array<OptionSpec>({
    {"bcast", glued_value}, {"bcast-exclude"}, {"compress", glued_value},
    {"disable-status", nothing, 'X'}, {"epilog"}, {"exact", nothing}, {"het-group"},
    {"immediate", glued_value, 'I'}, {"jobid"}, {"kill-on-bad-exit", glued_value, 'K'},
    {"label", nothing, 'l'}, {"mpi"}, {"msg-timeout"}, {"multi-prog", nothing},
    {"no-allocate", nothing, 'Z'}, {"overlap", nothing}, {"preserve-env", nothing, 'E'}, {"prolog"},
    {"pty", nothing}, {"quit-on-interrupt", nothing}, {"relative", value, 'r'},
    {"send-libs", glued_value}, {"slurmd-debug"}, {"task-epilog"}, {"task-prolog"},
    {"threads", value, 'T'}, {"unbuffered", nothing, 'u'}, {"wait", value, 'W'}, {"whole", nothing},
});

/// The variables that stand for options. Of two for the same option, the later wins.
constexpr auto kStepVariables = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"SLURM_CPU_BIND", "cpu-bind"}, {"SLURM_DISABLE_STATUS", "disable-status"},
    {"SLURM_DISTRIBUTION", "distribution"}, {"SLURM_EPILOG", "epilog"}, {"SLURM_EXACT", "exact"},
    {"SLURM_EXPORT_ENV", "export"}, {"SRUN_EXPORT_ENV", "export"}, {"SLURM_GPU_BIND", "gpu-bind"},
    {"SLURM_GPUS_PER_TASK", "gpus-per-task"}, {"SLURM_IMMEDIATE", "immediate"},
    {"SLURM_KILL_BAD_EXIT", "kill-on-bad-exit"}, {"SLURM_LABELIO", "label"},
    {"SLURM_MPI_TYPE", "mpi"}, {"SLURM_NTASKS_PER_GPU", "ntasks-per-gpu"},
    {"SLURM_OPEN_MODE", "open-mode"}, {"SLURM_OVERCOMMIT", "overcommit"},
    {"SLURM_OVERLAP", "overlap"}, {"SLURM_PROLOG", "prolog"}, {"SLURM_REMOTE_CWD", "chdir"},
    {"SLURM_STDERRMODE", "error"}, {"SLURM_STDINMODE", "input"}, {"SLURM_STDOUTMODE", "output"},
    {"SLURM_TASK_EPILOG", "task-epilog"}, {"SLURM_TASK_PROLOG", "task-prolog"},
    {"SLURM_UNBUFFEREDIO", "unbuffered"}, {"SLURM_WAIT", "wait"},
    {"SRUN_CPUS_PER_TASK", "cpus-per-task"},
});
// clang-format on

/// The options of sbatch that a step acts on too, besides those for resources.
constexpr std::string_view kSharedOptions =
    "chdir container-image container-mounts container-workdir "
    "cpu-bind distribution error exclude exclusive export gpu-bind input job-name nodefile "
    "nodelist ntasks-per-gpu open-mode output overcommit propagate quiet time";

bool is_srun_option(std::string_view name) {
  return std::ranges::count(kSrunOptions, name, &OptionSpec::name) > 0;
}

}  // namespace

Variables variables_in(const std::vector<std::string>& entries) {
  Variables variables;
  for (const std::string& entry : entries) {
    const auto [name, text] = cut(entry, '=');
    variables[std::string(name)] = text.value_or("");
  }
  return variables;
}

std::optional<std::string> value_in(const Variables& variables, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() || found->second.empty() ? std::nullopt
                                                           : std::optional(found->second);
}

Result<ParsedArguments> parse_srun_options(const Arguments& arguments) {
  DROVER_TRY(ParsedArguments words,
             parse_long_options(arguments, common_options_with(kSrunOptions), Operands::last));
  words.options = without_replaced(words.options);
  return words;
}

bool is_for_step_alone(const Option& option) {
  return is_srun_option(option.name) ||
         is_one_of(option.name, "cpu-bind error export gpu-bind input open-mode output test-only");
}

void add_options_from(const Variables& variables, ParsedArguments& words) {
  const std::vector<OptionSpec> known = common_options_with(kSrunOptions);
  const bool has_gpu_option = std::ranges::any_of(
      words.options, [](const Option& option) { return is_one_of(option.name, kGpuOptions); });
  std::vector<Option> options;
  for (const auto& [variable, name] : kStepVariables) {
    const auto text = value_in(variables, std::string(variable));
    const OptionSpec& spec = *std::ranges::find(known, name, &OptionSpec::name);
    if (text && (spec.takes != nothing || !is_one_of(lowercase(*text), "0 no")) &&
        (name != "gpus-per-task" || !has_gpu_option)) {
      options.push_back({spec.letter, *text, std::string(variable), spec.name});
    }
  }
  options.insert(options.end(), words.options.begin(), words.options.end());
  words.options = without_replaced(options);
}

Result<> check_step_options(const ParsedArguments& words) {
  for (const auto& [letter, text, place, name] : words.options) {
    if (is_one_of(name, "bcast container container-id no-allocate") ||
        (name == "het-group" && text != "0")) {
      return unsupported(place + " on a step");
    }
    if (is_one_of(name, "begin deadline dependency gid hold signal test-only uid")) {
      return fail(Fault::unsupported, "{} applies to a whole job; give it to sbatch or salloc",
                  place);
    }
    const bool is_used = is_one_of(name, kSharedOptions) || is_one_of(name, kResourceOptions) ||
                         is_one_of(name, kGpuOptions) || is_srun_option(name);
    if ((!is_used ||
         is_one_of(name, "bcast-exclude compress msg-timeout send-libs slurmd-debug threads")) &&
        !words.has('Q')) {
      warn(place + " has no effect on a step");
    }
  }
  return {};
}

bool binds_each_task(const ParsedArguments& words) {
  const std::string list = lowercase(words.value("cpu-bind").value_or(""));
  return std::ranges::any_of(split(list, ','), [](std::string_view item) {
    return is_one_of(item, "core cores rank thread threads");
  });
}

}  // namespace drover::frontend::slurm
