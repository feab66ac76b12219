#include "dialects/lsf/translation.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "client/submission/local_files.hpp"
#include "client/submission/process_limits.hpp"
#include "client/submission/target_system.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/site_options.hpp"
#include "dialects/common/task_translator.hpp"
#include "dialects/lsf/container.hpp"
#include "dialects/lsf/dependencies.hpp"
#include "dialects/lsf/resources.hpp"
#include "dialects/lsf/values.hpp"

namespace drover::frontend::lsf {
namespace {

constexpr auto kVariables =
    std::to_array<VariablePattern>({{"LSB_JOBID", "{job}"},
                                    {"LSB_BATCH_JID", "{id}"},
                                    {"LSB_QUEUE", "{queue}"},
                                    {"LSB_HOSTS", "{node_of_each_slot}"},
                                    {"LSB_MCPU_HOSTS", "{nodes_and_slots}"},
                                    {"LSB_DJOB_NUMPROC", "{slots}"},
                                    {"LSB_MAX_NUM_PROCESSORS", "{slots}"},
                                    {"LSB_DJOB_HOSTFILE", "{node_file}"},
                                    {"LSB_DJOB_RANKFILE", "{node_file}"},
                                    {"LSB_EXEC_CLUSTER", "{server}"},
                                    {"LSB_JOB_EXECUSER", "{user}"},
                                    {"LSB_SUB_USER", "{user}"},
                                    {"LSFUSER", "{user}"},
                                    {"__LSF_JOB_TMPDIR__", "{scratch}"},
                                    // Without this, MPICH would look for LSF's own launcher.
                                    {"HYDRA_RMK", "user"}});

/// The time that LSF leaves between USR2 at the time limit and killing the job.
constexpr Duration kOvertime = std::chrono::minutes(10);

/// Whether the script sets a trap for the signal that LSF sends at the time limit.
bool traps_limit_signal(std::string_view script) {
  return std::ranges::any_of(split(script, '\n'), [](std::string_view line) {
    return trim(line).starts_with("trap ") && line.find("USR2") != std::string_view::npos;
  });
}

class Translation final : public TaskTranslator {
 public:
  Translation(const Script& script, const Submitter& submitter, Warnings& warnings)
      : TaskTranslator({.spec = {.name = script.base_name(),
                                 .rerunnable = false,
                                 .command = {.notice_prefix = "drover: ", .appends = true}},
                        .script = script.text,
                        .inherits_environment = true},
                       submitter, warnings),
        cluster_(submitter),
        resources_(submitter, cluster_, warnings) {}

 private:
  Result<> apply(const Option& option) override {
    DROVER_CHECK(check_supported(option));
    DROVER_TRY(const auto image, image_in(option.name == "a" ? option.value : ""));
    if (image) {
      image_ = image;
      return {};
    }
    // The files of -data reach a job only through this command.
    if (option.name == "data" && draft_.script->find("bstage") != std::string::npos) {
      return fail(Fault::unsupported, "Drover has no bstage; copy the files with -f, or with cp");
    }
    if (has_no_effect(option) || is_interactive(option) ||
        (option.name == "G" && given_.has("P"))) {
      warnings_->push_back(option.place + (is_interactive(option) ? " has an effect only under bsub"
                                                                  : " has no effect"));
      return {};
    }
    DROVER_CHECK(apply_to_scheduling(option));
    DROVER_CHECK(apply_to_record(option));
    DROVER_CHECK(apply_to_limits(option));
    DROVER_CHECK(apply_to_process(option));
    return resources_.apply(option);
  }

  Result<> apply_to_scheduling(const Option& option) {
    const auto& [letter, text, place, name] = option;
    if (name == "q") {
      const std::vector<std::string_view> queues = words_of(text);
      spec().queue = join({queues.begin(), queues.end()}, ",");
    } else if (name == "U") {
      spec().reservation = text;
    } else if (name == "w") {
      DROVER_TRY(spec().dependencies, parse_dependencies(text, *submitter_));
    } else if (name == "b") {
      DROVER_TRY(spec().start_after, parse_begin(text, submitter_->now));
    } else if (name == "r" || name == "rn") {
      spec().rerunnable = name == "r";
    } else if (name == "H") {
      spec().hold = true;
    } else if (name == "sp") {
      constexpr uint32_t kHighest = 1023;
      DROVER_TRY(const uint32_t priority, parse_count(text));
      spec().priority = static_cast<int32_t>(std::min(priority, kHighest));
    } else if (name == "Q") {
      DROVER_TRY(spec().exit_rules, parse_requeue_codes(text));
    }
    return {};
  }

  Result<> apply_to_record(const Option& option) {
    const auto& [letter, text, place, name] = option;
    Mail& mail = spec().mail;
    const auto notifies = [&](std::string_view event) {
      return option.name == "notify" && std::ranges::count(words_of(option.value), event) > 0;
    };
    mail.on_start = mail.on_start || name == "B" || notifies("start");
    mail.on_end = mail.on_end || name == "N" || notifies("done");
    mail.on_failure = mail.on_failure || name == "Ne" || notifies("exit");
    if (name == "u") {
      mail.to.clear();
      add_recipients(option, mail, *warnings_);
    } else if (name == "P" || name == "G") {
      spec().account = text;
    }
    return name == "J" ? set_name(text) : Result<>{};
  }

  Result<> apply_to_limits(const Option& option) {
    const auto& [letter, text, place, name] = option;
    Command& command = spec().command;
    if (name == "W" || name == "c") {
      DROVER_TRY((name == "W" ? spec().time_limit : spec().cpu_limit), parse_minutes(text));
    } else if (name == "F") {
      DROVER_TRY(command.max_file_size, parse_size_in(text, "K"));
    } else if (name == "D") {
      DROVER_TRY(const Bytes size, parse_size_in(text, "K"));
      set_process_limit(command, "data", size.count);
    } else if (name == "C" || name == "S") {
      DROVER_TRY(const Bytes size, parse_amount(text, *submitter_));
      set_process_limit(command, name == "C" ? "core" : "stack", size.count);
    } else if (name == "ul") {
      // Of two limits with one name the later counts, so those that were asked for win.
      const std::vector<ProcessLimit> own = current_process_limits();
      command.limits.insert(command.limits.begin(), own.begin(), own.end());
    }
    return {};
  }

  Result<> apply_to_process(const Option& option) {
    const auto& [letter, text, place, name] = option;
    Command& command = spec().command;
    if (is_one_of(name, "o oo e eo i is outdir") && text.find('$') != std::string::npos) {
      warnings_->push_back(fmt::format("{}: a $ stays in {}, since only %J and %I are replaced",
                                       place, quote(text)));
    }
    if (name == "o" || name == "oo") {
      command.output = path_template(text);
      command.output_rules.output.appends = name == "o";
    } else if (name == "e" || name == "eo") {
      command.error = path_template(text);
      command.output_rules.error.appends = name == "e";
    } else if (name == "i" || name == "is") {
      command.input = path_template(text);
    } else if (name == "cwd") {
      DROVER_TRY(command.directory, submitter_->existing_folder(text));
    } else if (name == "outdir") {
      output_folder_ =
          (os::Path(literal_template(submitter_->directory.native())) / path_template(text))
              .native();
    } else if (name == "L") {
      command.login_shell = text;
      draft_.inherits_environment = false;
    } else if (name == "env") {
      return set_environment(option);
    } else if (name == "f") {
      return add_copy(text);
    }
    return {};
  }

  /// Reads -J, which may also make the job an array, as in "name[1-9:2]%3".
  Result<> set_name(std::string_view text) {
    const auto [name, opened] = cut(text, '[');
    spec().name = name.empty() ? spec().name : std::string(name);
    spec().array.reset();
    if (opened) {
      DROVER_TRY(spec().array, parse_array(replace_all(replace_all(*opened, "]", ""), " ", "")));
    }
    return {};
  }

  /// Reads -env, as in "all, ~DISPLAY, MODE=fast".
  Result<> set_environment(const Option& option) {
    const auto [first, others] = cut(option.value, ',');
    draft_.inherits_environment = trim(first) == "all";
    std::string_view rest = is_one_of(trim(first), "all none") ? others.value_or("") : option.value;
    while (trim(rest).starts_with('~')) {
      const auto [removed, after] = cut(trim(rest).substr(1), ',');
      add_variables(draft_, std::array{VariablePattern(trim(removed), "")});
      rest = after.value_or("");
    }
    if (rest.find(",~") != std::string_view::npos || rest.find(", ~") != std::string_view::npos) {
      return fail(Fault::invalid, "put the variables with ~ straight after 'all'");
    }
    return pass_variables({.value = std::string(rest), .place = option.place}, *submitter_, draft_,
                          *warnings_);
  }

  /// Reads -f, as in "data.in > in" or "result < out". The first path is on this host.
  Result<> add_copy(std::string_view text) {
    const std::vector<std::string_view> words = words_of(text);
    if (words.size() < 2 || words.size() > 3 || !is_one_of(words[1], "> < <> ><")) {
      return fail(Fault::unsupported, "{} is not supported; write 'HERE > THERE' or 'HERE < THERE'",
                  quote(text));
    }
    const Transfer transfer{
        path_template(words.size() == 3 ? words[2] : words[0]),
        (os::Path(literal_template(submitter_->directory.native())) / path_template(words[0]))
            .native()};
    if (words[1] != "<") {
      spec().command.stage_in.push_back(transfer);
    }
    if (words[1] != ">") {
      spec().command.stage_out.push_back(transfer);
    }
    return {};
  }

  Result<> combine_options() override {
    spec().command.appends = given_.has("o") || given_.has("e");
    if (const auto signal = given_.value("wa"); signal && given_.has("wt")) {
      Warning warning{.reaches_all = true};
      DROVER_TRY(warning.signal, parse_signal(*signal));
      DROVER_TRY(warning.lead, parse_minutes(given_.value("wt").value()));
      spec().warning = warning;
    } else if (signal || given_.has("wt")) {
      warnings_->emplace_back("-wa and -wt have an effect only together");
    }
    if (spec().time_limit && traps_limit_signal(*draft_.script)) {
      spec().command.end_signal = Signal::usr2;
      spec().default_grace = kOvertime;
    }
    if (const auto command = given_.value("E")) {
      DROVER_CHECK(run_first(*command));
    }
    DROVER_TRY(spec().resources, resources_.request());
    return {};
  }

  /// Has the script run the command of -E first. The command shares a line with what was there, so
  /// that the shell's messages still have the right line numbers.
  Result<> run_first(const std::string& command) {
    const std::string interpreter = shebang_of(*draft_.script).program;
    if (!interpreter.empty() && !is_shell(interpreter)) {
      return fail(Fault::unsupported, "-E needs a shell script; run the command in the script");
    }
    std::string text = *draft_.script + "\n";
    text.insert(interpreter.empty() ? 0 : text.find('\n') + 1,
                fmt::format("/bin/sh -c {} || exit 1; ", shell_word(command)));
    draft_.script = std::make_shared<std::string>(std::move(text));
    return {};
  }

  Result<> complete() override {
    Command& command = spec().command;
    const std::string stem = spec().array ? "{job}.{index}" : "{job}";
    default_to_submit_directory();
    if (output_folder_) {
      output_folder_ =
          spec().array ? *output_folder_ : with_placeholder(*output_folder_, "index", "0");
      command.output = resolve_output_path(command.output, *output_folder_, stem + ".out");
      if (command.error) {
        command.error = resolve_output_path(*command.error, *output_folder_, stem + ".err");
      }
      // LSF makes the folder. Here that happens only if the job's output goes there.
      if (!command.output.starts_with(*output_folder_)) {
        DROVER_CHECK(submitter_->existing_folder(given_.value("outdir").value()));
      }
    }
    resolve_output_paths(stem + ".out", stem + ".err", "0");
    command.input = spec().array ? command.input : with_placeholder(command.input, "index", "0");
    DROVER_CHECK(image_ ? contain(*image_, draft_) : Result<>{});
    // At LSF's sites /bin/sh is bash, and only bash takes over functions such as "module".
    if (!draft_.script->starts_with("#!") && draft_.script_kind == ScriptKind::other &&
        !is_for_windows(spec()) && exists_here("/bin/bash").value_or(false)) {
      draft_.script = std::make_shared<std::string>("#!/bin/bash\n" + *draft_.script);
    }
    add_job_variables();
    add_labels();
    return {};
  }

  void add_labels() {
    spec().labels.push_back(
        {std::string(kSubmitDirectoryLabel), submitter_->directory.native(), true});
    for (const auto& [option, label] : {std::pair("g", kGroupLabel), {"Jd", kDescriptionLabel}}) {
      if (const auto text = given_.value(option)) {
        spec().labels.push_back({std::string(label), *text, true});
      }
    }
  }

  void add_job_variables() {
    const Command& command = spec().command;
    const std::optional<ArraySpec>& array = spec().array;
    const std::string here = literal_template(submitter_->directory.native());
    draft_.inherits_environment ? set_variable(draft_, "PWD", command.directory)
                                : add_login_variables(draft_);
    add_variables(draft_, kVariables);
    const IndexRange last = array ? array->indexes.ranges.back() : IndexRange{};
    const auto text_of = [&](std::string_view option, const char* otherwise) {
      return literal_template(given_.value(option).value_or(otherwise));
    };
    for (const auto& [name, pattern] : std::to_array<std::pair<std::string_view, std::string>>({
             {"LSB_JOBINDEX", array ? "{index}" : "0"},
             {"LSB_JOBINDEX_END", array ? std::to_string(last.last) : ""},
             {"LSB_JOBINDEX_STEP", array ? std::to_string(last.step) : ""},
             {"LSB_JOBNAME", array ? "{name}[{index}]" : "{name}"},
             {"LSB_PROJECT_NAME", text_of("P", "default")},
             {"LSB_JOBGROUP", text_of("g", "")},
             {"LSB_OUTPUTFILE", command.output},
             {"LSB_ERRORFILE", command.error.value_or("")},
             {"LSB_OUTDIR", output_folder_.value_or(here)},
             {"LSB_SUB_HOST", literal_template(submitter_->host)},
             {"LS_EXECCWD", command.directory},
             {"LS_SUBCWD", here},
         })) {
      add_variables(draft_, std::array{VariablePattern(name, pattern)});
    }
  }

  ClusterFacts cluster_;
  ResourceOptions resources_;
  std::optional<std::string> output_folder_;
  std::optional<std::string> image_;
};

}  // namespace

Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust) {
  return Translation(script, submitter, warnings).translate(options, adjust);
}

}  // namespace drover::frontend::lsf
