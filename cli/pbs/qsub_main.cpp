#include <algorithm>
#include <cstdio>

#include "cli/pbs/program.hpp"
#include "cli/pbs/translation.hpp"
#include "cli/remote/interactive.hpp"
#include "cli/terminal.hpp"

namespace drover::cli::pbs {
namespace {

constexpr std::string_view kHelp = R"(Usage: qsub [OPTIONS] [SCRIPT]
Queues a script, or standard input, as Torque's qsub does. #PBS lines take the same options.

  -N name   -q queue   -A account   -p priority   -a [[[[CC]YY]MM]DD]hhmm[.SS]   -h (hold)
  -l nodes=N:ppn=N:gpus=N:PROPERTY,procs=N,mem=SIZE,pmem=SIZE,walltime=TIME,select=N:ncpus=N
  -I (interactive)   -I -x COMMAND   -n (whole nodes)   -W stagein=FILE@HOST:PATH,stageout=...
  -t 1-100%5 (array)   -W depend=afterok:ID[:ID...]   -W umask=022   -r y|n   -K seconds
  -o path   -e path   -j oe|eo   -k oe   -d dir   -w dir   -S shell   -F "arguments"
  -v NAME[=value],...   -V   -C prefix   -b seconds   -z (print no id)

Examples:
  qsub -l nodes=1:ppn=4,walltime=1:30:00 job.pbs
  echo ./merge | qsub -N merge -W depend=afterokarray:12[]
)";

Result<std::vector<Option>> read_directives(const Script& script, const Words& words,
                                            std::vector<std::string>& warnings) {
  const std::optional<std::string> prefix = last_value(words.options, 'C');
  DROVER_TRY(const auto directives,
             scan_directives(script, prefix.value_or(std::string(kPrefix)), warnings));
  if (!prefix) {
    DROVER_TRY(const auto own, scan_directives(script, kOwnPrefix, warnings));
    if (!own.empty()) {
      return fail(Fault::unsupported, "{}: qsub does not read {} lines; use 'drover submit'",
                  own.front().place, kOwnPrefix);
    }
    DROVER_CHECK(directives.empty() ? refuse_other_dialects(script) : Result<>{});
  }
  return read_options(directives, warnings);
}

Result<int> interact(Client& client, const JobId& job) {
  const std::string id = full_id(job, false, client.server_name());
  const auto announce = [](const std::string& text) {
    print(text);
    std::fflush(stdout);
  };
  announce(fmt::format("qsub: waiting for job {} to start\n", id));
  DROVER_TRY(const int status,
             attach(client, job, [&] { announce(fmt::format("qsub: job {} ready\n\n", id)); }));
  announce(fmt::format("\nqsub: job {} completed\n", id));
  return status;
}

Result<int> qsub(const Words& words) {
  const bool is_interactive = last_value(words.options, 'I').has_value();
  const bool is_command = last_value(words.options, 'x').has_value();
  if (is_command && (!is_interactive || words.operands.empty())) {
    return fail(Fault::invalid, "-x needs -I and a command, as in: qsub -I -x hostname");
  }
  if (words.operands.size() > 1 && !is_command) {
    return fail(Fault::invalid, "give one script; pass its arguments with -F \"...\"");
  }
  DROVER_CHECK(check_supported(words.options));  // Before waiting for a script on a terminal.
  DROVER_TRY(const Submitter submitter, Submitter::here());
  Script script{"-", std::make_shared<std::string>()};
  if (!is_interactive || (!is_command && !words.operands.empty())) {
    DROVER_TRY(script, read_script(words.operands.empty() ? "-" : words.operands[0]));
  }
  std::vector<std::string> warnings;
  DROVER_TRY(std::vector<Option> options, read_directives(script, words, warnings));
  options.insert(options.end(), words.options.begin(), words.options.end());
  Result<Draft> draft = translate(script, options, submitter, warnings);
  std::ranges::for_each(warnings, warn);

  const bool attaches = draft && draft->spec.command.is_interactive;
  if (attaches && is_command) {
    draft->spec.command.arguments = words.operands;
  } else if (attaches && !has_terminal()) {
    return fail(Fault::invalid,
                "standard input and output must be a terminal for -I; add -x and a command");
  }
  Bundle bundle(submitter);
  DROVER_CHECK(std::move(draft).and_then([&](Draft job) { return bundle.add(std::move(job)); }));
  const bool is_array = bundle.jobs().front().array.has_value();
  DROVER_TRY(Client client, connect_with(options));
  const Result<Submitted> submitted = client.call<Submitted>(bundle.take());
  if (!submitted) {
    report(fmt::format("submit error ({})", torque_message(submitted.error())));
    return exit_code_of(submitted.error());
  }
  if (attaches) {
    return interact(client, {submitted->first});
  }
  if (!last_value(options, 'z')) {
    print(full_id({submitted->first}, is_array, client.server_name()) + "\n");
  }
  return 0;
}

}  // namespace
}  // namespace drover::cli::pbs

int main(int argc, char** argv) {
  using namespace drover::cli::pbs;
  return run_main({kQsubLetters, kHelp, qsub}, argc, argv);
}
