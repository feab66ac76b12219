#include <algorithm>
#include <filesystem>

#include "client/connection/queries.hpp"
#include "client/streams/posix/interactive.hpp"
#include "client/submission/program_checks.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/common/commands/submission.hpp"
#include "dialects/common/site_options.hpp"
#include "dialects/lsf/commands/program.hpp"
#include "dialects/lsf/translation.hpp"

namespace drover::frontend::lsf {
namespace {

/// With no command, the script is standard input. A command is a line for the shell, unless it is
/// just the path of a script with #BSUB lines, in which case that script is submitted.
Result<Script> script_for(const Arguments& command) {
  if (command.empty()) {
    return read_script("-");
  }
  DROVER_CHECK(check_dash(command.front()));
  Warnings ignored;
  if (std::error_code absent;
      command.size() == 1 && std::filesystem::is_regular_file(command.front(), absent)) {
    Result<Script> script = read_script(command.front());
    if (script &&
        !scan_directives(*script, kPrefix, ignored).value_or(std::vector<Directive>{}).empty()) {
      return script;
    }
  }
  Arguments words;
  std::ranges::transform(command, std::back_inserter(words), [&](const std::string& word) {
    return command.size() > 1 && word.find_first_of(" \t") != std::string::npos ? shell_word(word)
                                                                                : word;
  });
  Script script = script_of(join(words, " ") + "\n");
  script.path = name_of_command(trim(command.front()));
  return script;
}

/// An interactive job runs a command and no script, so the script becomes its shell's argument.
Result<> make_interactive(Draft& draft) {
  const Shebang first = shebang_of(*draft.script);
  if (draft.spec.array || (!first.program.empty() && !is_shell(first.program))) {
    return fail(Fault::unsupported, "-I is for one command or shell script; use -K and -o instead");
  }
  Arguments command = {first.program.empty() ? "/bin/sh" : first.program};
  std::ranges::transform(words_of(first.flags), std::back_inserter(command),
                         [](std::string_view flag) { return std::string(flag); });
  command.insert(command.end(), {"-c", *draft.script});
  add_arguments(draft, command);
  draft.script.reset();
  draft.spec.command.is_interactive = true;
  draft.spec.command.output = "/dev/null";
  draft.spec.rerunnable = false;
  return {};
}

Result<Draft> draft_job(ParsedArguments& words, const Submitter& submitter, Warnings& warnings) {
  DROVER_TRY(const Script script, script_for(words.operands));
  DROVER_TRY(const auto directives, read_own_directives(script, kPrefix, parse_options,
                                                        OtherDirectives::refuse, warnings));
  if (directives) {
    words.options.insert(words.options.begin(), directives->begin(), directives->end());
  }
  const bool waits = std::erase_if(words.options, is_interactive) > 0;
  DROVER_TRY(Draft draft, translate(script, words.options, submitter, warnings, {}));
  if (waits) {
    words.options.push_back({.name = "K"});
  }
  if (!directives && !words.operands.empty()) {
    const std::string program(cut(trim(words.operands.front()), ' ').first);
    DROVER_CHECK(check_shell_command(program, draft, submitter));
  }
  const bool names_files = std::ranges::any_of(
      words.options, [](const Option& option) { return is_one_of(option.name, "o oo e eo i is"); });
  DROVER_CHECK(waits && !names_files ? make_interactive(draft) : Result<>{});
  return draft;
}

Result<> announce(Client& client, const JobId& id, const ParsedArguments& words) {
  DROVER_TRY(const JobView job, find_job(client, id));
  print(fmt::format("Job <{}> is submitted to {}queue <{}>.\n", to_string(id),
                    words.has("q") ? "" : "default ", job.definition.spec.queue));
  return {};
}

Result<int> await_job(Client& client, const JobId& id) {
  DROVER_TRY(const JobView job, find_job(client, id));
  if (!job.definition.spec.command.is_interactive) {
    return await_exit_code(client, id);
  }
  print_failure("<<Waiting for dispatch ...>>");
  return attach(client, id, [] {});
}

Result<int> bsub(const Arguments& arguments) {
  return run_batch_command({.parse = parse_options,
                            .draft = draft_job,
                            .announce = announce,
                            .wait_option = "K",
                            .refusal_suffix = ". Job not submitted.",
                            .await = await_job},
                           arguments);
}

}  // namespace

constexpr Program kBsub{"bsub", R"(Usage: bsub [OPTIONS] COMMAND...   or   bsub [OPTIONS] < SCRIPT
Queues a command or a script as LSF's bsub does. #BSUB lines take the same options.
  -J 'name[1-9:2]%3'   -q 'queue ...'   -P project   -n slots   -W [H:]M   -M memory   -gpu num=N
  -R 'span[hosts=1] rusage[mem=4000] select[fast || big]'   -m 'host ...'   -x   -sp priority
  -w 'done(12) && (ended(name) || exit(13))'   -b time   -H   -r   -Q 'code ...'   -K (wait)   -I (attach)
  -o|-oo path   -e|-eo path   -i path   -cwd dir   -L shell   -env list   -B   -N   -u address
)",
                        bsub};

}  // namespace drover::frontend::lsf
