#include "dialects/pbs/translation.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "client/connection/job_names.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/start_time.hpp"
#include "dialects/pbs/extensions.hpp"
#include "dialects/pbs/resource_list.hpp"
#include "dialects/pbs/site_names.hpp"
#include "dialects/pbs/values.hpp"
#include "dialects/pbs/variables.hpp"

namespace drover::frontend::pbs {
namespace {

/// The letter under which a directive that starts with a long dash is kept, so that it can draw a
/// warning.
constexpr char kLongDash = '-';

constexpr auto kRefused = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"D", "a changed root directory"},
    {"T", "a named prologue"},
});

/// Only PBS Pro has chunks and -J.
Origin origin_in(const std::vector<Option>& options) {
  const bool is_pro = std::ranges::any_of(options, [](const Option& option) {
    return option.letter == 'J' ||
           (option.letter == 'l' && ("," + option.value).find(",select=") != std::string::npos);
  });
  return is_pro ? Origin::pro : Origin::torque;
}

/// Drover takes a checkpoint only if the job asks for it in Drover's own way. Under Torque and PBS
/// Pro too, -c does nothing unless the site has added a tool for it.
Result<> check_checkpoint(const Option& option, Warnings& warnings) {
  for (const std::string_view item : split(option.value, ',')) {
    if (!is_one_of(cut(item, '=').first,
                   "n s u c w none shutdown periodic enabled interval depth dir")) {
      return fail(Fault::invalid, "{} is not a way to checkpoint; write -c none, or remove it",
                  quote(item));
    }
  }
  if (!is_one_of(option.value, "n s u none")) {
    warnings.push_back(option.place + " has no effect: a job that is run again starts afresh");
  }
  return {};
}

/// A script that was moved between schedulers often keeps both sets of directives, and the set that
/// is not read may be the one that its author has kept up to date.
void warn_of_other_directives(const Script& script, Warnings& warnings) {
  for (const auto& [prefix, command] :
       {std::pair("#SBATCH", "sbatch --ignore-pbs"), {"#BSUB", "bsub"}}) {
    if (!script.text || script.text->find(prefix) == std::string::npos) {
      continue;
    }
    Warnings ignored;
    if (const auto lines = scan_directives(script, prefix, ignored);
        lines && !lines->empty() && !lines->front().is_in_here_document) {
      warnings.push_back(fmt::format("{}: {} lines have no effect on a PBS job; '{}' reads them",
                                     lines->front().place, prefix, command));
    }
  }
}

/// Applies qsub's options to a draft. It does not build on `TaskTranslator`, since PBS asks for
/// chunks directly, and since it must also alter jobs that exist.
class Translation {
 public:
  Translation(Draft& draft, Origin origin, const Submitter& submitter, Warnings& warnings)
      : submitter_(&submitter),
        warnings_(&warnings),
        draft_(&draft),
        origin_(origin),
        resources_(origin, warnings),
        work_directory_(literal_template(submitter.directory.native())) {}

  Result<> make_job(const std::vector<Option>& options, const AdjustDraft& adjust) && {
    DROVER_CHECK(apply_all(options, adjust));
    add_job_variables(*draft_, sources());
    spec().labels.push_back({"submit_host", submitter_->host});
    spec().labels.push_back({"init_work_dir", fill_template(work_directory_, {}), true});
    return spec().command.is_interactive ? make_interactive() : complete_paths();
  }

  Result<> change_job(const std::vector<Option>& options) && {
    DROVER_CHECK(apply_all(options, {}));
    DROVER_CHECK(refuse_letters(options, "Ikw"));
    Command& command = spec().command;
    const std::string join = value_of('j');
    if (last_.contains('o')) {
      DROVER_TRY(command.output, path_for('o', ""));
    }
    if (last_.contains('e') || join == "eo" || (join == "n" && !command.error)) {
      DROVER_TRY(command.error,
                 path_for('e', last_.contains('e') ? "" : command.error.value_or("")));
    }
    if (join == "oe" || join == "eo") {
      command.output = join == "eo" ? command.error.value() : command.output;
      command.error.reset();
    }
    return {};
  }

 private:
  JobSpec& spec() { return draft_->spec; }
  [[nodiscard]] VariableSources sources() const {
    return {submitter_, work_directory_, member_separator_ == "."};
  }

  Result<> apply_all(const std::vector<Option>& options, const AdjustDraft& adjust) {
    DROVER_CHECK(apply_each(options, [&](const Option& option) {
      return apply(option).map([&] { last_[option.letter] = &option; });
    }));
    DROVER_CHECK(resources_.apply_all_but_memory(spec()));
    DROVER_CHECK(apply_late_settings(options));
    spec().resources.is_exclusive = spec().resources.is_exclusive || is_exclusive_;
    const auto memory = spec().resources.total(kMemory);
    if (adjust) {
      DROVER_CHECK(adjust(*draft_));
    }
    keep_labels();
    return spec().resources.total(kMemory) == memory ? resources_.apply_memory(spec()) : Result<>{};
  }

  /// Applies the settings of -l and -W whose meaning depends on other options.
  Result<> apply_late_settings(const std::vector<Option>& options) {
    Command& command = spec().command;
    if (!last_.contains('d') && is_true(resources_.value("wd").value_or(""))) {
      command.directory = work_directory_;
    } else if (!last_.contains('d') &&
               lowercase(extension_value(options, "sandbox").value_or("")) == "private") {
      command.directory = kScratchFolder;
    }
    if (const auto most = extension_value(options, "max_run_subjobs"); most && spec().array) {
      DROVER_TRY(spec().array->max_running, parse_count(*most));
    }
    if (const auto path = resources_.value("prologue")) {
      DROVER_TRY(command.prologue, parse_script_path(*path, *submitter_));
    }
    if (const auto path = resources_.value("epilogue")) {
      DROVER_TRY(command.epilogue, parse_script_path(*path, *submitter_));
    }
    return {};
  }

  [[nodiscard]] std::string value_of(char letter, std::string_view otherwise = "") const {
    return std::string(last_.contains(letter) ? last_.at(letter)->value : otherwise);
  }

  Result<> apply(const Option& option) {
    const std::string& value = option.value;
    switch (option.letter) {
      case 'a':
        return parse_start_time(value, submitter_->now).map([&](Time time) {
          spec().start_after = time;
        });
      case 'A':
      case 'P':
        spec().account = option.letter == 'P' ? value_of('A', value) : value;
        return {};
      case 'c':
        return check_checkpoint(option, *warnings_);
      case 'd':
        return parse_directory(option, *submitter_, *warnings_).map([&](std::string path) {
          spec().command.directory = std::move(path);
        });
      case 'f':
        warnings_->push_back(option.place + " has no effect: a job that loses a node is stopped");
        return {};
      case 'E':
      case 'n':
        is_exclusive_ = true;
        return {};
      case 'i':
        warnings_->push_back(option.place + " has no effect: waiting members take no room");
        return {};
      case 'X':
        warnings_->push_back(option.place + " has no effect on a batch job");
        return {};
      case kLongDash:
        warnings_->push_back(fmt::format("{}: as under Torque, this option is ignored, because {}",
                                         option.place, value));
        return {};
      case 'I':
        spec().command.is_interactive = true;
        return {};
      case 'F':
        spec().command.arguments = {value};
        return {};
      case 'h':
        spec().hold = true;
        return {};
      case 'j':
        return check_choice(value, "oe eo n");
      case 'J':
      case 't':
        member_separator_ = option.letter == 't' ? "-" : ".";
        return parse_array(value).map([&](ArraySpec array) { spec().array = std::move(array); });
      case 'k':
        return value.find_first_not_of("oed") == std::string::npos && !value.empty()
                   ? Result<>{}
                   : check_choice(value, "n o e oe oed");
      case 'K':
        return parse_duration(value).map([&](Duration grace) { spec().grace = grace; });
      case 'l':
      case 'L':
        return resources_.add(option);
      case 'm':
        return set_mail_points(value);
      case 'M':
        return set_recipients(option, spec().mail, *warnings_);
      case 'N':
        return set_name(value);
      case 'p':
        return set_priority(value);
      case 'q':
        return set_queue(option, spec(), *warnings_);
      case 'r':
        spec().rerunnable = value == "y";
        return check_choice(value, "y n");
      case 'R':
        warnings_->push_back(option.place + " has no effect: output files are kept");
        return check_choice(value, "o e oe eo");
      case 'S':
        return set_shell(value);
      case 'u':
        return check_user(option, *submitter_, *warnings_);
      case 'v':
        return pass_variables(option, *submitter_, *draft_, *warnings_);
      case 'V':
        draft_->inherits_environment = true;
        return {};
      case 'w':
        return parse_directory(option, *submitter_, *warnings_).map([&](std::string path) {
          work_directory_ = std::move(path);
        });
      case 'W':
        return apply_extensions(option, origin_, *submitter_, spec(), resources_, *warnings_);
      default:
        // -e and -o are read once all options are known. qsub itself reads -b, -C, -x and -z.
        return {};
    }
  }

  Result<> set_name(const std::string& name) {
    if (name.empty() || name.find_first_of(" \t") != std::string::npos) {
      return fail(Fault::invalid, "{} cannot be a name; use one word", quote(name));
    }
    spec().name = name;
    return {};
  }

  Result<> set_priority(std::string_view text) {
    const auto priority = parse_integer<int32_t>(text.substr(text.starts_with('+') ? 1 : 0));
    if (!priority || *priority < limits::kLowestPriority || *priority > limits::kHighestPriority) {
      return fail(Fault::invalid, "{} is not a priority from {} to {}", quote(text),
                  limits::kLowestPriority, limits::kHighestPriority);
    }
    spec().priority = *priority;
    return {};
  }

  /// Reads -S, which is "path[@host],...". It takes the entry for this host, or else the one with
  /// no host.
  Result<> set_shell(std::string_view list) {
    std::optional<std::string_view> chosen;
    for (const std::string_view entry : split(list, ',')) {
      const auto [path, host] = cut(entry, '@');
      if (host ? is_this_host(*host) : !chosen) {
        chosen = path;
      }
    }
    if (chosen && !chosen->starts_with('/')) {
      return fail(Fault::invalid, "{} is not a full path; write it like /bin/bash", quote(*chosen));
    }
    spec().command.login_shell = chosen.value_or("");
    return {};
  }

  Result<> set_mail_points(const std::string& points) {
    if (points.empty() ||
        (points.find_first_not_of("abefj") != std::string::npos && !is_one_of(points, "n p"))) {
      return fail(Fault::invalid, "{} is not n, p, or some of the letters abef", quote(points));
    }
    const auto has = [&](char letter) { return points.find(letter) != std::string::npos; };
    spec().mail = {has('b'), has('e'), has('f'), has('a'), false, spec().mail.to};
    return {};
  }

  [[nodiscard]] bool is_kept(char stream) const {
    const std::string keep = value_of('k');
    return keep.find(stream) != std::string::npos && keep.find('d') == std::string::npos;
  }

  /// The path template for the stream `letter`, which is o or e. `chosen` is the path that one of
  /// Drover's own options has set, if any, and wins over qsub's.
  Result<std::string> path_for(char letter, std::string chosen) {
    const bool is_torque_style = chosen.empty();
    if (is_torque_style && is_kept(letter)) {
      chosen = "{home}/";
    } else if (is_torque_style) {
      Draft completed{spec(), {}, draft_->inherits_environment, draft_->added};
      add_job_variables(completed, sources());
      Environment known = completed.inherits_environment ? submitter_->environment : Environment{};
      std::ranges::copy(completed.added.variables, std::back_inserter(known.variables));
      Result<std::string> parsed = parse_output_path(
          last_.contains(letter) ? *last_.at(letter) : Option{}, *submitter_, known, *warnings_);
      if (!parsed) {
        return fail_at(last_.at(letter)->place, parsed.error());
      }
      chosen = std::move(*parsed);
    }
    const bool is_folder = chosen.ends_with('/');
    chosen += is_folder ? fmt::format("{{name}}.{}{{job}}", letter) : "";
    constexpr std::string_view kProIndex = "^array_index^";
    if (const size_t at = chosen.find(kProIndex); at != std::string::npos) {
      return chosen.replace(at, kProIndex.size(), "{index}");
    }
    const bool is_numbered =
        spec().array && (is_torque_style || is_folder) && chosen != "/dev/null";
    return is_numbered ? chosen + member_separator_ + "{index}" : chosen;
  }

  Result<> complete_paths() {
    Command& command = spec().command;
    const std::string join = value_of('j', "n");
    for (const char letter : {'o', 'e'}) {
      if (last_.contains(letter) && (join.ends_with(letter) || is_kept(letter))) {
        warnings_->push_back(fmt::format("{} has no effect beside -{}", last_.at(letter)->place,
                                         is_kept(letter) ? 'k' : 'j'));
      }
    }
    if (join == "eo" && command.output.empty()) {
      DROVER_TRY(command.output, path_for('e', command.error.value_or("")));
      command.error.reset();
      return {};
    }
    DROVER_TRY(command.output, path_for('o', command.output));
    if (join == "n" || command.error) {
      DROVER_TRY(command.error, path_for('e', command.error.value_or("")));
    }
    return {};
  }

  Result<> make_interactive() {
    for (const char letter : {'o', 'e', 'j', 'k'}) {
      if (last_.contains(letter)) {
        warnings_->push_back(last_.at(letter)->place + " has no effect on an interactive job");
      }
    }
    draft_->script.reset();
    draft_->added.variables.push_back({"TERM", submitter_->variable("TERM").value_or("dumb")});
    spec().command.output = "/dev/null";
    spec().rerunnable = false;
    return {};
  }

  void keep_labels() {
    constexpr auto kKept = std::to_array<std::pair<char, const char*>>({{'c', "Checkpoint"},
                                                                        {'j', "Join_Path"},
                                                                        {'k', "Keep_Files"},
                                                                        {'m', "Mail_Points"},
                                                                        {'M', "Mail_Users"},
                                                                        {'S', "Shell_Path_List"},
                                                                        {'P', "project"},
                                                                        {'K', "user_kill_delay"},
                                                                        {'F', "job_arguments"}});
    for (const auto& [letter, name] : kKept) {
      if (last_.contains(letter)) {
        std::erase_if(spec().labels, [&](const Label& old) { return old.name == name; });
        spec().labels.push_back({name, value_of(letter), letter == 'F'});
      }
    }
  }

  const Submitter* submitter_;
  std::vector<std::string>* warnings_;
  Draft* draft_;
  Origin origin_;
  ResourceList resources_;
  std::map<char, const Option*> last_;
  std::string work_directory_;
  std::string member_separator_ = "-";
  bool is_exclusive_ = false;
};

}  // namespace

Result<> check_supported(const std::vector<Option>& options) {
  for (const Option& option : options) {
    if (option.letter == 'X' && (!is_directive(option.place) || last_value(options, 'I'))) {
      return fail_at(option.place, unsupported("forwarding X11").value());
    }
    for (const auto& [letters, feature] : kRefused) {
      if (letters.find(option.letter) != std::string_view::npos) {
        return fail_at(option.place, unsupported(feature).value());
      }
    }
  }
  return {};
}

Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place) {
  DROVER_TRY(ParsedArguments line, parse_short_options(words, kQsubLetters, place));
  for (const std::string& word : line.operands) {
    if (const Result<> plain = check_dash(word); !plain) {
      line.options.push_back({kLongDash, plain.error().message, place});
      line.operands.clear();
      break;
    }
  }
  return line;
}

Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust) {
  DROVER_CHECK(check_supported(options));
  warn_of_other_directives(script, warnings);
  // Blanks in the name are replaced, since programs split qstat's rows at blanks.
  Draft draft{{.name = replace_all(script.base_name(), " ", "_"),
               .command = {.login_shell = "", .notice_prefix = "=>> PBS: "},
               .mail = {.on_abort = true}},
              script.text};
  draft.script_kind = script.kind();
  DROVER_CHECK(
      Translation(draft, origin_in(options), submitter, warnings).make_job(options, adjust));
  return draft;
}

Result<> apply_to_existing(Draft& draft, const std::vector<Option>& options,
                           const Submitter& submitter, Warnings& warnings) {
  DROVER_CHECK(check_supported(options));
  return Translation(draft, origin_in(options), submitter, warnings).change_job(options);
}

bool asks_to_block(const std::vector<Option>& options) {
  return is_true(extension_value(options, "block").value_or(""));
}

}  // namespace drover::frontend::pbs
