#include "dialects/slurm/commands/sbatch.hpp"

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "client/connection/queries.hpp"
#include "client/submission/local_files.hpp"
#include "client/submission/submission_builder.hpp"
#include "client/text/terminal.hpp"
#include "core/base/host_ranges.hpp"
#include "core/base/text.hpp"
#include "dialects/common/commands/submission.hpp"
#include "dialects/registry.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/translation.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kSbatchHelp =
    R"(Usage: sbatch [OPTIONS] [SCRIPT [ARG...] | --wrap COMMAND]
Queues a script, or standard input, as Slurm's sbatch does. #SBATCH lines take the same options.
  -J name   -p partition   -A account   -q qos   --reservation   -t [D-]H:M:S   -H (hold)   -b time
  -N nodes   -n tasks   -c cpus   --ntasks-per-node   --mem   --mem-per-cpu   --exclusive
  --gres=gpu[:TYPE]:N   -G gpus   --gpus-per-node   --gpus-per-task   --cpus-per-gpu   --mem-per-gpu
  -C 'a|b'   -w nodes   -x nodes   --tmp   -L licence:N
  -a 1-9:2%3 (array)   -d afterok:ID[:ID...]   --[no-]requeue   --signal=USR1@90   --nice
  -o path   -e path   -i path   --open-mode   -D dir   --export   --mail-type   --mail-user
  --propagate   --parsable (print the bare id)   -W (wait for the job)   --test-only
Examples:
  sbatch -c 4 --mem 8G -t 90 job.sh
  sbatch -d afterok:12 --wrap ./merge
)";

/// A script that is not in the current directory is looked for along PATH.
std::string find_script(const std::string& name, const Submitter& submitter) {
  if (name == "-" || name.starts_with('/') || name.starts_with('.') || exists_here(name) == true) {
    return name;
  }
  const std::string folders = submitter.variable("PATH").value_or("");
  for (const std::string_view folder : split(folders, ':')) {
    if (const os::Path path = os::Path(folder) / name; exists_here(path.native()) == true) {
      return path.native();
    }
  }
  return name;
}

Result<Script> script_for(const ParsedArguments& words, const Submitter& submitter) {
  if (const auto command = words.value("wrap")) {
    if (!words.operands.empty()) {
      return fail(Fault::invalid, "Script arguments not permitted with --wrap option");
    }
    Script script = script_of("#!/bin/sh\n" + *command + "\n");
    script.path = "wrap";
    return script;
  }
  const std::string name = words.operands.empty() ? "-" : words.operands.front();
  if (name == ":") {
    return fail(Fault::unsupported,
                "heterogeneous jobs are not supported; submit each part as a job of its own");
  }
  DROVER_CHECK(check_dash(name));
  DROVER_TRY(Script script, read_script(find_script(name, submitter)));
  if (!script.text->starts_with("#!")) {
    return fail(Fault::invalid,
                "This does not look like a batch script. The first line must start with #!, as in "
                "#!/bin/sh");
  }
  return script;
}

/// The options in the script's directives. Those for other schedulers come last, and so win.
Result<std::vector<Option>> options_in(const Script& script, bool ignores_others,
                                       Warnings& warnings) {
  DROVER_TRY(const std::vector<Directive> lines, scan_directives(script, kPrefix, warnings));
  DROVER_TRY(ParsedArguments own, options_of_lines(lines, warnings).map([](auto options) {
    return ParsedArguments{.options = std::move(options)};
  }));
  if (ignores_others || own.has("ignore-pbs")) {
    return own.options;
  }
  DROVER_TRY(const std::vector<Option> foreign, options_of_foreign_lines(script, warnings));
  DROVER_CHECK(lines.empty() && foreign.empty() ? refuse_other_directives(script) : Result<>{});
  std::ranges::copy(foreign, std::back_inserter(own.options));
  return own.options;
}

Result<Draft> draft_job(ParsedArguments& words, const Submitter& submitter, Warnings& warnings) {
  DROVER_TRY(const Script script, script_for(words, submitter));
  std::vector<Option>& options = words.options;
  const std::vector<Option> inherited = options_from_variables(submitter);
  options.insert(options.begin(), inherited.begin(), inherited.end());
  DROVER_TRY(const std::vector<Option> written,
             options_in(script, words.has("ignore-pbs"), warnings));
  options.insert(options.begin(), written.begin(), written.end());
  std::vector<Option> for_job = options;
  std::erase_if(for_job, [](const Option& option) { return option.name == "test-only"; });
  return translate(script, for_job, submitter, warnings, [&](Draft& draft) {
    add_arguments(
        draft, {words.operands.begin() + (words.operands.empty() ? 0 : 1), words.operands.end()});
    return Result<>{};
  });
}

Result<> announce(Client& client, const JobId& job, const ParsedArguments& words) {
  const bool is_bare = words.has("parsable");
  std::string line = (is_bare ? "" : "Submitted batch job ") + to_string(job);
  if (!words.value("clusters").value_or(words.value("cluster").value_or("")).empty()) {
    line += (is_bare ? ";" : " on cluster ") + client.server_name();
  }
  if (!words.has("quiet")) {
    print(line + "\n");
  }
  return {};
}

/// Slurm gives the highest code of an array's members, and 1 for a script that a signal killed.
Result<int> await_highest_code(Client& client, const JobId& id) {
  DROVER_TRY(const int code, await_exit_code(client, id));
  if (code == 0) {
    return 0;
  }
  DROVER_TRY(JobView job, find_job(client, id));
  int highest = 1;
  DROVER_CHECK(for_each_member(client, job, [&](const JobView& member) {
    const Outcome& outcome = member.status.outcome;
    highest = std::max(highest, outcome.signal ? 1 : outcome.exit_code.value_or(1));
  }));
  return highest;
}

Result<int> sbatch(const Arguments& arguments) {
  if (arguments == Arguments{"-h"}) {
    print(std::string(kSbatchHelp));
    return 0;
  }
  return run_batch_command({.parse = parse_options,
                            .draft = draft_job,
                            .announce = announce,
                            .wait_option = "wait",
                            .test_option = "test-only",
                            .test = report_expected_start,
                            .await = await_highest_code},
                           arguments);
}

}  // namespace

Result<> report_expected_start(Client& client, Draft draft, const Submitter& submitter) {
  SubmissionBuilder builder(submitter);
  DROVER_CHECK(builder.add(std::move(draft)));
  DROVER_TRY(const auto checked, client.call<SubmissionChecked>(CheckSubmission{builder.take()}));
  std::ranges::for_each(checked.warnings, warn);
  DROVER_TRY(const auto expected, client.call<ExpectedStart>(ForecastJob{checked.first}));
  const auto number = value_of(checked.next_number);
  if (!expected.start) {
    report(fmt::format("Job {} would be accepted, but its start cannot be foreseen: {}", number,
                       expected.why_unknown));
    return {};
  }
  std::vector<std::string> nodes;
  uint64_t cores = 0;
  for (const NodeShare& share : expected.shares) {
    nodes.push_back(share.node);
    cores += share.resources.cores;
  }
  report(fmt::format("Job {} to start at {} using {} processors on nodes {} in partition {}",
                     number, format_date(*expected.start), cores, compress_hosts(nodes),
                     expected.queue));
  return {};
}

constexpr Program kSbatch{"sbatch", kSbatchHelp, sbatch};

}  // namespace drover::frontend::slurm
