#include <algorithm>

#include "cli/pbs/program.hpp"
#include "cli/pbs/translation.hpp"
#include "cli/terminal.hpp"

namespace drover::cli::pbs {
namespace {

constexpr std::string_view kHelp = R"(Usage: qsub [OPTIONS] [SCRIPT]
Queues a script, or standard input, as Torque's qsub does. #PBS lines take the same options.

  -N name   -q queue   -A account   -p priority   -a [[[[CC]YY]MM]DD]hhmm[.SS]   -h (hold)
  -l nodes=1:ppn=N,ncpus=N,mem=SIZE,pmem=SIZE,walltime=TIME,cput=TIME,select=1:ncpus=N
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

Result<int> qsub(const Words& words) {
  if (words.operands.size() > 1) {
    return fail(Fault::invalid, "give one script; pass its arguments with -F \"...\"");
  }
  DROVER_CHECK(check_supported(words.options));  // Before waiting for a script on a terminal.
  DROVER_TRY(const Submitter submitter, Submitter::here());
  DROVER_TRY(const Script script, read_script(words.operands.empty() ? "-" : words.operands[0]));
  std::vector<std::string> warnings;
  DROVER_TRY(std::vector<Option> options, read_directives(script, words, warnings));
  options.insert(options.end(), words.options.begin(), words.options.end());
  Result<Draft> draft = translate(script, options, submitter, warnings);
  std::ranges::for_each(warnings, warn);

  Bundle bundle(submitter);
  DROVER_CHECK(std::move(draft).and_then([&](Draft job) { return bundle.add(std::move(job)); }));
  const bool is_array = bundle.jobs().front().array.has_value();
  DROVER_TRY(Client client, connect_with(options));
  const Result<Submitted> submitted = client.call<Submitted>(bundle.take());
  if (!submitted) {
    report(fmt::format("submit error ({})", torque_message(submitted.error())));
    return exit_code_of(submitted.error());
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
