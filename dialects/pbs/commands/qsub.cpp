#include "dialects/sge/commands/qsub.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "client/connection/local_host.hpp"
#include "client/streams/posix/interactive.hpp"
#include "client/submission/program_checks.hpp"
#include "client/submission/submission_builder.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/common/commands/submission.hpp"
#include "dialects/pbs/commands/program.hpp"
#include "dialects/pbs/commands/successors.hpp"
#include "dialects/pbs/extensions.hpp"
#include "dialects/pbs/status/attributes.hpp"
#include "dialects/pbs/translation.hpp"
#include "dialects/pbs/values.hpp"
#include "dialects/registry.hpp"
#include "dialects/sge/commands/command_line.hpp"
#include "os/process.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr std::string_view kQsubHelp = R"(Usage: qsub [OPTIONS] [SCRIPT | -- COMMAND [ARG...]]
Queues a script, or standard input, as Torque's qsub does. #PBS lines take the same options.
It also takes Grid Engine's options, which 'qsub -help' lists.

  -N name   -q queue   -A account   -p priority   -a [[[[CC]YY]MM]DD]hhmm[.SS]   -h (hold)
  -l nodes=N:ppn=N:gpus=N:PROPERTY,procs=N,mem=SIZE,pmem=SIZE,walltime=TIME,select=N:ncpus=N
  -I (interactive)   -I -x COMMAND   -n (whole nodes)   -W stagein=FILE@HOST:PATH,stageout=...
  -t 1-100%5 (array)   -W depend=afterok:ID[:ID...]   -W umask=022   -r y|n   -K seconds
  -o path   -e path   -j oe|eo   -k oe   -d dir   -w dir   -S shell   -F "arguments"
  -v NAME[=value],...   -V   -C prefix   -b seconds   -z (print no id)
  -m abef|n   -M ADDRESS,...   -P project   -J 1-9:2 (array)   -W block=true   -W x=QOS:NAME
  -l hostlist=n1+n2,tpn=N,gpu_type=NAME,wd   -L tasks=N:lprocs=N   -W depend=on:N|beforeok:ID

Examples:
  qsub -l nodes=1:ppn=4,walltime=1:30:00 job.pbs
  echo ./merge | qsub -N merge -W depend=afterokarray:12[]
)";

/// Runs the site's submit filter, if it has one, which may replace the script or refuse it.
Result<Script> filtered(const Script& script, const Arguments& arguments) {
  const std::string usual = "/usr/local/sbin/torque_submitfilter";
  if (!local_host_settings().submit_filter && !std::filesystem::exists(usual)) {
    return script;
  }
  Arguments command = arguments;
  command.insert(command.begin(), local_host_settings().submit_filter.value_or(usual));
  DROVER_TRY(const os::Fd input, os::memory_file(*script.text));
  DROVER_TRY(const os::Fd output, os::memory_file());
  DROVER_TRY(const pid_t filter,
             os::spawn({.arguments = command,
                        .descriptors = {input.get(), output.get(), STDERR_FILENO},
                        .directory = "."}));
  if (os::reap_within(filter, std::chrono::minutes(5)) != 0) {
    return fail(Fault::system,
                "Your job has been administratively rejected by the queueing system ({})",
                command.front());
  }
  ::lseek(output.get(), 0, SEEK_SET);
  DROVER_TRY(const std::string text,
             os::read_all(output.get(), "the submit filter's output", limits::kScript));
  if (text == *script.text || trim(*script.text + text).empty()) {
    return script;
  }
  return make_script(script.path, text);
}

Result<Script> script_for(const ParsedArguments& words) {
  const std::vector<std::string>& operands = words.operands;
  if (words.has('x') && (!words.has('I') || operands.empty())) {
    return fail(Fault::invalid, "-x needs -I and a command, as in: qsub -I -x hostname");
  }
  for (const std::string& operand : words.has('x') || words.dashes_at ? Arguments{} : operands) {
    DROVER_CHECK(check_dash(operand));
  }
  if (words.has('I') && (words.has('x') || words.dashes_at || operands.empty())) {
    return script_of("");
  }
  if (words.dashes_at == 0 && !operands.empty()) {
    return script_running(operands);
  }
  if (operands.size() > 1) {
    return fail(Fault::invalid, "give one script; pass its arguments with -F \"...\"");
  }
  return read_script(operands.empty() ? "-" : operands[0]);
}

/// Makes the job, and fills `options` with those of the script's #PBS lines followed by those of
/// the command line. A script in another dialect is translated as such, with qsub's options on top.
Result<Draft> draft_job(const Script& script, const ParsedArguments& words,
                        const Submitter& submitter, std::vector<Option>& options,
                        Warnings& warnings) {
  std::optional<ForeignDirectives> foreign;
  if (const auto prefix = words.value('C')) {
    DROVER_TRY(const auto directives, scan_directives(script, *prefix, warnings));
    DROVER_TRY(options, options_of_directives(directives, parse_options, warnings));
  } else {
    DROVER_TRY(const auto own, scan_directives(script, kNativePrefix, warnings));
    if (!own.empty()) {
      return fail(Fault::unsupported, "{}: qsub does not read {} lines; use 'drover submit'",
                  own.front().place, kNativePrefix);
    }
    DROVER_TRY(foreign, find_foreign_directives(script, warnings));
  }
  if (foreign && foreign->prefix == kPrefix) {
    options = std::exchange(foreign, std::nullopt)->options;
  }
  options.insert(options.end(), words.options.begin(), words.options.end());
  if (!foreign) {
    return translate(script, options, submitter, warnings, {});
  }
  return foreign->translate(script, foreign->options, submitter, warnings, [&](Draft& draft) {
    return apply_to_existing(draft, options, submitter, warnings);
  });
}

/// Points to the directives that may have caused the server's refusal, for the end of its message.
std::string origin_of(const Error& error, const std::vector<Option>& options) {
  static const std::map<Fault, char> kLetters = {{Fault::unknown_queue, 'q'},
                                                 {Fault::unknown_resource, 'l'},
                                                 {Fault::over_limit, 'l'},
                                                 {Fault::bad_dependency, 'W'}};
  std::string text;
  for (const Option& option : options) {
    if (kLetters.contains(error.fault) && kLetters.at(error.fault) == option.letter &&
        is_directive(option.place)) {
      text += fmt::format("; see {} {}", option.place, printable(option.value));
    }
  }
  return text;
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

Result<int> qsub(const Arguments& arguments) {
  if (sge::is_own_command_line(arguments, kQsubLetters)) {
    return sge::qsub(arguments);
  }
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, kQsubLetters));
  // This comes first, so that nobody types in a script only to have an option refused.
  DROVER_CHECK(check_supported(words.options));
  DROVER_TRY(const Submitter submitter, Submitter::here());
  DROVER_TRY(const Script script, script_for(words).and_then([&](const Script& read) {
    return filtered(read, arguments);
  }));
  Warnings warnings;
  if (sge::is_own_submission(arguments, script, warnings)) {
    return sge::qsub(arguments, script);
  }
  std::vector<Option> options;
  Result<Draft> draft = draft_job(script, words, submitter, options, warnings);
  std::ranges::for_each(warnings, warn);
  if (draft && words.dashes_at == 0 && !words.operands.empty()) {
    DROVER_CHECK(check_shell_command(words.operands.front(), *draft, submitter));
  }
  DROVER_CHECK(draft ? check_interpreter(script, *draft) : Result<>{});
  const bool attaches = draft && draft->spec.command.is_interactive;
  if (attaches && words.has('x')) {
    draft->spec.command.arguments = words.operands;
  } else if (attaches && words.dashes_at) {
    add_arguments(*draft, words.operands);
  } else if (attaches && !has_terminal()) {
    return fail(Fault::invalid,
                "standard input and output must be a terminal for -I; add -x and a command");
  }
  SubmissionBuilder builder(submitter);
  DROVER_CHECK(std::move(draft).and_then([&](Draft job) { return builder.add(std::move(job)); }));
  const bool is_array = builder.jobs().front().array.has_value();

  DROVER_TRY(const std::vector<Dependency> successors, successors_in(options));
  DROVER_TRY(Client client, connect_with(options));
  DROVER_CHECK(check_successors(client, successors));
  const Result<Submitted> submitted = client.call<Submitted>(builder.take());
  if (!submitted) {
    report(fmt::format("submit error ({})",
                       torque_message(submitted.error()) + origin_of(submitted.error(), options)));
    return exit_code_of(submitted.error());
  }
  std::ranges::for_each(submitted->warnings, warn);
  const JobId job{submitted->first};
  DROVER_CHECK(add_successors(client, job, successors));
  if (attaches) {
    return interact(client, job);
  }
  if (!last_value(options, 'z')) {
    print(full_id(job, is_array, client.server_name()) + "\n");
  }
  return asks_to_block(options) ? await_exit_code(client, job) : 0;
}

}  // namespace

constexpr Program kQsub{"qsub", kQsubHelp, qsub};

}  // namespace drover::frontend::pbs
