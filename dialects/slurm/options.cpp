#include "dialects/slurm/options.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <ranges>
#include <set>
#include <utility>

#include "core/base/assert.hpp"
#include "core/base/text.hpp"

namespace drover::frontend::slurm {
namespace {

using enum Takes;

// clang-format off
constexpr auto kCommonOptions = std::to_array<OptionSpec>({
    {"account", value, 'A'}, {"acctg-freq"}, {"bb"}, {"bbf"}, {"begin", value, 'b'},
    {"chdir", value, 'D'}, {"cluster"}, {"cluster-constraint"}, {"clusters", value, 'M'},
    {"comment"}, {"consolidate-segments", nothing}, {"constraint", value, 'C'}, {"container"},
    {"container-id"}, {"container-image"}, {"container-mounts"}, {"container-workdir"},
    {"contiguous", nothing}, {"core-spec", value, 'S'}, {"cores-per-socket"},
    {"cpu-bind"}, {"cpu_bind"}, {"cpu-freq"}, {"cpus-per-gpu"}, {"cpus-per-task", value, 'c'},
    {"deadline"}, {"delay-boot"}, {"dependency", value, 'd'}, {"distribution", value, 'm'},
    {"error", value, 'e'}, {"exclude", value, 'x'}, {"exclusive", glued_value}, {"export"},
    {"extra"}, {"extra-node-info", value, 'B'}, {"gid"}, {"gpu-bind"}, {"gpu-freq"},
    {"gpus", value, 'G'}, {"gpus-per-node"}, {"gpus-per-socket"}, {"gpus-per-task"}, {"gres"},
    {"gres-flags"}, {"hint"}, {"hold", nothing, 'H'}, {"input", value, 'i'},
    {"job-name", value, 'J'}, {"licenses", value, 'L'}, {"mail-type"}, {"mail-user"}, {"mcs-label"},
    {"mem"}, {"mem-bind"}, {"mem-per-cpu"}, {"mem-per-gpu"}, {"mincpus"}, {"network"},
    {"nice", glued_value}, {"no-kill", glued_value, 'k'}, {"nodefile", value, 'F'},
    {"nodelist", value, 'w'}, {"nodes", value, 'N'}, {"ntasks", value, 'n'}, {"ntasks-per-core"},
    {"ntasks-per-gpu"}, {"ntasks-per-node"}, {"ntasks-per-socket"}, {"ntasks-per-tres"},
    {"oom-kill-step", glued_value}, {"open-mode"}, {"output", value, 'o'},
    {"overcommit", nothing, 'O'}, {"oversubscribe", nothing, 's'}, {"partition", value, 'p'},
    {"power"}, {"prefer"}, {"priority"}, {"profile"}, {"propagate", glued_value},
    {"qos", value, 'q'}, {"quiet", nothing, 'Q'}, {"reboot", nothing}, {"res"}, {"reservation"},
    {"resv-ports", glued_value}, {"segment"}, {"signal"}, {"sockets-per-node"},
    {"spread-job", nothing}, {"spread-segments", nothing}, {"stepmgr", nothing}, {"switches"},
    {"tasks-per-node"}, {"test-only", nothing}, {"thread-spec"}, {"threads-per-core"},
    {"time", value, 't'}, {"time-min"}, {"tmp"}, {"tres-bind"}, {"tres-per-task"}, {"uid"},
    {"use-min-nodes", nothing}, {"verbose", nothing, 'v'}, {"wait-all-nodes"}, {"wckey"},
    {"workdir"},
});

constexpr auto kSbatchOptions = std::to_array<OptionSpec>({
    {"array", value, 'a'}, {"batch"}, {"export-file"}, {"get-user-env", glued_value},
    {"ignore-pbs", nothing}, {"kill-on-invalid-dep"}, {"no-requeue", nothing},
    {"parsable", nothing}, {"requeue", nothing}, {"wait", nothing, 'W'}, {"wrap"},
});
// clang-format on

using NamePair = std::pair<std::string_view, std::string_view>;

/// Other names of options. "res" is an abbreviation that later releases of Slurm made ambiguous.
constexpr auto kSynonyms = std::to_array<NamePair>({{"cluster", "clusters"},
                                                    {"cpu_bind", "cpu-bind"},
                                                    {"ntasks-per-tres", "ntasks-per-gpu"},
                                                    {"res", "reservation"},
                                                    {"tasks-per-node", "ntasks-per-node"},
                                                    {"workdir", "chdir"}});

/// The options whose variable is SBATCH_ and the option's name in capitals.
constexpr std::string_view kWithOwnVariable =
    "account acctg-freq batch cluster-constraint clusters constraint container container-id "
    "core-spec cpus-per-gpu delay-boot distribution error exclusive export get-user-env gpu-bind "
    "gpu-freq gpus gpus-per-node gpus-per-socket gpus-per-task gres gres-flags hint ignore-pbs "
    "input "
    "job-name mem-bind mem-per-cpu mem-per-gpu network no-kill no-requeue open-mode output "
    "overcommit partition power profile qos requeue reservation signal spread-job thread-spec "
    "threads-per-core tres-bind tres-per-task use-min-nodes wait wait-all-nodes wckey";

constexpr auto kOtherInputVariables = std::to_array<NamePair>({{"SBATCH_ARRAY_INX", "array"},
                                                               {"SBATCH_BURST_BUFFER", "bb"},
                                                               {"SBATCH_CPU_FREQ_REQ", "cpu-freq"},
                                                               {"SBATCH_MEM_PER_NODE", "mem"},
                                                               {"SBATCH_REQ_SWITCH", "switches"},
                                                               {"SBATCH_SEGMENT_SIZE", "segment"},
                                                               {"SBATCH_TIMELIMIT", "time"},
                                                               {"SLURM_CLUSTERS", "clusters"},
                                                               {"SLURM_HINT", "hint"}});

const std::vector<OptionSpec>& sbatch_options() {
  static const std::vector<OptionSpec> kAll = common_options_with(kSbatchOptions);
  return kAll;
}

const OptionSpec& sbatch_option(std::string_view name) {
  const auto found = std::ranges::find(sbatch_options(), name, &OptionSpec::name);
  DROVER_ASSERT(found != sbatch_options().end());
  return *found;
}

/// The name of the option that this variable gives, or else nothing.
std::optional<std::string> option_of_variable(std::string_view variable) {
  if (const auto* other = std::ranges::find(kOtherInputVariables, variable, &NamePair::first);
      other != kOtherInputVariables.end()) {
    return std::string(other->second);
  }
  if (!variable.starts_with("SBATCH_")) {
    return std::nullopt;
  }
  std::string name = replace_all(lowercase(cut(variable, '_').second.value()), "_", "-");
  return is_one_of(name, kWithOwnVariable) ? std::optional(std::move(name)) : std::nullopt;
}

}  // namespace

std::vector<OptionSpec> common_options_with(std::span<const OptionSpec> own) {
  std::vector<OptionSpec> all(own.begin(), own.end());
  for (OptionSpec common : kCommonOptions) {
    if (std::ranges::count(own, common.letter, &OptionSpec::letter) > 0) {
      common.letter = 0;
    }
    if (std::ranges::count(own, common.name, &OptionSpec::name) == 0) {
      all.push_back(common);
    }
  }
  return all;
}

Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place) {
  return parse_long_options(words, sbatch_options(),
                            place.empty() ? Operands::last : Operands::anywhere, place);
}

Option make_option(std::string_view name, std::string text, std::string place) {
  const OptionSpec& known = sbatch_option(name);
  return {known.letter, std::move(text), std::move(place), known.name};
}

std::vector<Option> without_replaced(const std::vector<Option>& options) {
  std::vector<Option> kept;
  std::set<std::string_view> seen;
  for (Option option : std::views::reverse(options)) {
    const auto* synonym = std::ranges::find(kSynonyms, option.name, &NamePair::first);
    option.name = synonym == kSynonyms.end() ? option.name : synonym->second;
    // The types of mail add up.
    if (seen.insert(option.name).second || option.name == "mail-type") {
      kept.push_back(std::move(option));
    }
  }
  std::ranges::reverse(kept);
  return kept;
}

std::vector<Option> options_from_variables(const Submitter& submitter) {
  std::vector<Option> options;
  for (const Variable& variable : submitter.environment.variables) {
    const std::optional<std::string> name = option_of_variable(variable.name);
    if (!name) {
      continue;
    }
    const std::string& text = variable.value;
    if (sbatch_option(*name).takes != nothing) {
      options.push_back(make_option(*name, text, variable.name));
    } else if (text.empty() || lowercase(text) == "yes" ||
               parse_integer<int>(text).value_or(0) != 0) {
      options.push_back(make_option(*name, "", variable.name));
    }
  }
  return options;
}

}  // namespace drover::frontend::slurm
