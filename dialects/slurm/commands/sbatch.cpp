
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/common/commands/submission.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/translation.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kSbatchHelp =
    R"(Usage: sbatch [OPTIONS] [SCRIPT [ARG...] | --wrap COMMAND]
Queues a script, or standard input, as Slurm's sbatch does. #SBATCH lines take the same options.
  -J name   -p partition   -A account   -q qos   --reservation   -t [D-]H:M:S   -H (hold)   -b time
  -N nodes   -n tasks   -c cpus   --ntasks-per-node   --mem   --mem-per-cpu   --exclusive
  --gres=gpu[:TYPE]:N   --gpus-per-node   -C feature   -w nodes   -x nodes   -L licence:N
  -a 1-9:2%3 (array)   -d afterok:ID[:ID...]   --[no-]requeue   --signal=USR1@90   --nice
  -o path   -e path   --open-mode   -D dir   --export   --mail-type   --mail-user   --propagate
  --parsable (print the bare id)   -W (wait for the job)
Examples:
  sbatch -c 4 --mem 8G -t 90 job.sh
  sbatch -d afterok:12 --wrap ./merge
)";

/// The options that SBATCH_ variables give. They win over directives, and the command line wins
/// over them.
Result<std::vector<Option>> options_from_variables(const Submitter& submitter) {
  std::vector<Option> options;
  for (const auto& [variable, option] : {std::pair("ACCOUNT", "account"),
                                         {"CONSTRAINT", "constraint"},
                                         {"EXPORT", "export"},
                                         {"GRES", "gres"},
                                         {"JOB_NAME", "job-name"},
                                         {"PARTITION", "partition"},
                                         {"QOS", "qos"},
                                         {"RESERVATION", "reservation"},
                                         {"TIMELIMIT", "time"},
                                         {"MEM_PER_NODE", "mem"},
                                         {"MEM_PER_CPU", "mem-per-cpu"},
                                         {"OUTPUT", "output"},
                                         {"ERROR", "error"}}) {
    const std::string name = std::string("SBATCH_") + variable;
    if (const auto value = submitter.variable(name)) {
      DROVER_TRY(const ParsedArguments words,
                 parse_options({fmt::format("--{}={}", option, *value)}, name));
      options.push_back(words.options.at(0));
    }
  }
  return options;
}

Result<Script> script_for(const ParsedArguments& words) {
  if (const auto command = words.value("wrap")) {
    if (!words.operands.empty()) {
      return fail(Fault::invalid, "Script arguments not permitted with --wrap option");
    }
    Script script = script_of("#!/bin/sh\n" + *command + "\n");
    script.path = "wrap";
    return script;
  }
  DROVER_CHECK(check_dash(words.operands.empty() ? "" : words.operands.front()));
  DROVER_TRY(Script script, read_script(words.operands.empty() ? "-" : words.operands.front()));
  if (!script.text->starts_with("#!")) {
    return fail(Fault::invalid,
                "This does not look like a batch script. The first line must start with #!, as in "
                "#!/bin/sh");
  }
  return script;
}

Result<Draft> draft_job(ParsedArguments& words, const Submitter& submitter, Warnings& warnings) {
  DROVER_TRY(const Script script, script_for(words));
  const auto others = words.has("ignore-pbs") ? OtherDirectives::ignore : OtherDirectives::refuse;
  DROVER_TRY(const auto directives,
             read_own_directives(script, kPrefix, parse_options, others, warnings));
  std::vector<Option> options = directives.value_or(std::vector<Option>{});
  DROVER_TRY(const std::vector<Option> inherited, options_from_variables(submitter));
  options.insert(options.end(), inherited.begin(), inherited.end());
  words.options.insert(words.options.begin(), options.begin(), options.end());
  return translate(script, words.options, submitter, warnings, [&](Draft& draft) {
    add_arguments(
        draft, {words.operands.begin() + (words.operands.empty() ? 0 : 1), words.operands.end()});
    return Result<>{};
  });
}

Result<> announce(Client& /*client*/, const JobId& job, const ParsedArguments& words) {
  if (!words.has("quiet")) {
    print(
        fmt::format("{}{}\n", words.has("parsable") ? "" : "Submitted batch job ", to_string(job)));
  }
  return {};
}

Result<int> sbatch(const Arguments& arguments) {
  return run_batch_command(
      {.parse = parse_options, .draft = draft_job, .announce = announce, .wait_option = "wait"},
      arguments);
}

}  // namespace

constexpr Program kSbatch{"sbatch", kSbatchHelp, sbatch};

}  // namespace drover::frontend::slurm
