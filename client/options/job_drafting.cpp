#include "client/options/job_drafting.hpp"

#include <algorithm>

#include "client/submission/program_checks.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover::frontend {
namespace {

Result<const JobOption*> option_named(std::string_view name, std::string_view place) {
  if (const JobOption* option =
          name.starts_with("--") ? find_job_option(name.substr(2)) : nullptr) {
    return option;
  }
  if (is_one_of(name, "--each --each-line --from")) {
    return fail(Fault::invalid, "{}: give {} on the command line, not in the script", place, name);
  }
  const std::string hint = suggest_job_option(name, "--");
  return fail(Fault::invalid, "{}: {} is not an option{}", place, quote(name),
              hint.empty() ? "; 'drover submit --help' lists them" : hint);
}

Result<std::vector<ChosenOption>> read_choices(const std::vector<Directive>& directives) {
  std::vector<ChosenOption> choices;
  for (const auto& [place, words, is_in_here_document] : directives) {
    for (auto word = words.begin(); word != words.end(); ++word) {
      const auto [name, glued] = cut(*word, '=');
      DROVER_TRY(const JobOption* option, option_named(name, place));
      const bool is_flag = option->value_name.empty();
      if (is_flag ? glued.has_value() : !glued && word + 1 == words.end()) {
        return fail(Fault::invalid, "{}: {} {} value", place, name,
                    is_flag ? "takes no" : "needs a");
      }
      std::string value(glued.value_or("true"));
      if (!is_flag && !glued) {
        value = *++word;
      }
      choices.push_back({option, std::move(value), fmt::format("{}: {}", place, name)});
    }
  }
  return choices;
}

Draft native_draft(std::string name, std::vector<std::string> arguments) {
  return {.spec = {.name = std::move(name),
                   .command = {.arguments = std::move(arguments), .notice_prefix = "drover: "}},
          .inherits_environment = true};
}

/// Fills in the folder, output files and variables that no option has set.
void finish_native(Draft& draft, const Submitter& submitter) {
  Command& command = draft.spec.command;
  if (command.directory.empty()) {
    command.directory = literal_template(submitter.directory.native());
  } else {
    draft.added.variables.insert(draft.added.variables.begin(), {"PWD", command.directory, true});
  }
  if (command.output.empty()) {
    command.output = os::Path(literal_template(submitter.directory.native())) / "";
  }
  const std::string stem = draft.spec.array ? "{name}-{job}-{index}" : "{name}-{job}";
  if (command.output.ends_with('/')) {
    command.output += stem + ".out";
  }
  if (command.error && command.error->ends_with('/')) {
    *command.error += stem + ".err";
  }
  if (!draft.inherits_environment) {
    give_plain_environment(draft);
  }
}

}  // namespace

Result<JobScript> JobScript::read(const std::string& path, DialectPicker pick_dialect,
                                  std::vector<std::string>& warnings) {
  return read_script(path).and_then(
      [&](Script script) { return from(std::move(script), pick_dialect, warnings); });
}

Result<JobScript> JobScript::from(Script script, DialectPicker pick_dialect,
                                  std::vector<std::string>& warnings) {
  JobScript job;
  job.script_ = std::move(script);
  DROVER_TRY(job.translate_, pick_dialect(job.script_, warnings));
  DROVER_TRY(const auto own_lines, scan_directives(job.script_, kNativePrefix, warnings));
  DROVER_TRY(job.own_choices_, read_choices(own_lines));
  std::ranges::move(warnings_about(job.own_choices_), std::back_inserter(warnings));
  return job;
}

Result<Draft> JobScript::draft(const std::vector<std::string>& arguments,
                               const std::vector<ChosenOption>& choices, const Submitter& submitter,
                               std::vector<std::string>& warnings) const {
  const auto adjust = [&](Draft& draft) {
    draft.script_kind = script_.kind();
    return apply(own_choices_, draft, submitter)
        .and_then([&] { return apply(choices, draft, submitter); })
        .and_then([&] { return check_interpreter(script_, draft); });
  };
  if (translate_) {
    return translate_(script_, arguments, submitter, warnings, adjust);
  }
  Draft draft = native_draft(script_.base_name(), arguments);
  draft.script = script_.text;
  DROVER_CHECK(adjust(draft));
  finish_native(draft, submitter);
  return draft;
}

Result<Draft> draft_command(std::vector<std::string> command,
                            const std::vector<ChosenOption>& choices, const Submitter& submitter) {
  if (command.empty() || command.front().empty()) {
    return fail(Fault::invalid, "the command is empty; name a program to run");
  }
  std::string name = name_of_command(command.front());
  Draft draft = native_draft(std::move(name), std::move(command));
  DROVER_CHECK(apply(choices, draft, submitter));
  finish_native(draft, submitter);
  return draft;
}

Result<Draft> draft_interactive(std::vector<std::string> command,
                                const std::vector<ChosenOption>& choices,
                                const Submitter& submitter) {
  std::string name = command.empty() ? "shell" : name_of_command(command.front());
  Draft draft = native_draft(std::move(name), std::move(command));
  DROVER_CHECK(apply(choices, draft, submitter));
  Command& wanted = draft.spec.command;
  if (!wanted.output.empty() || wanted.error) {
    return fail(Fault::conflict,
                "an interactive job's output comes here; remove --output and --error");
  }
  wanted.output = "/dev/null";
  wanted.is_interactive = true;
  draft.spec.rerunnable = false;
  finish_native(draft, submitter);
  if (const auto kind = submitter.variable("TERM"); kind && !draft.inherits_environment) {
    draft.added.variables.insert(draft.added.variables.begin(), {"TERM", *kind});
  }
  return draft;
}

}  // namespace drover::frontend
