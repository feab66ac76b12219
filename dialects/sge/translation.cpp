#include "dialects/sge/translation.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "client/submission/target_system.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/cluster_facts.hpp"
#include "dialects/common/site_options.hpp"
#include "dialects/common/start_time.hpp"
#include "dialects/common/task_translator.hpp"
#include "dialects/sge/dependencies.hpp"
#include "dialects/sge/job_start.hpp"
#include "dialects/sge/queues.hpp"
#include "dialects/sge/resources.hpp"
#include "dialects/sge/values.hpp"

namespace drover::frontend::sge {
namespace {

/// Grid Engine queues a job again if it exits with 99. Drover does that for a checkpoint's exit
/// code.
constexpr Checkpointing kRescheduling{Signal::usr2, 99};

/// The time that Grid Engine's queues leave between a warning signal and KILL, by default.
constexpr Duration kNotifyTime = std::chrono::minutes(1);

constexpr std::string_view kWithoutEffect = "R js ot binding mbind ac dc sc c ckpt rou";

/// Options that are refused, with what to do instead.
constexpr auto kRefused = std::to_array<std::pair<std::string_view, std::string_view>>({

    {"jsv", "give the options that the verifier would set"},
    {"pty", "use 'drover shell' for a terminal"},
    {"tcon", "ask for one job with that many slots"},
});

void add_items(std::string_view list, std::vector<std::string>& items) {
  const std::string separated = replace_all(list, ",", " ");
  for (const std::string_view item : words_of(separated)) {
    items.emplace_back(item);
  }
}

class Translation final : public TaskTranslator {
 public:
  Translation(const Script& script, const Submitter& submitter, Warnings& warnings)
      : TaskTranslator(
            {.spec = {.name = script.base_name(),
                      .rerunnable = false,
                      .command = {.login_shell = "", .notice_prefix = "drover: ", .appends = true},
                      .checkpoint = kRescheduling},
             .script = script.text},
            submitter, warnings),
        cluster_(submitter) {
    set_process_limit(spec().command, "stack", std::nullopt);
  }

 private:
  Result<> apply(const Option& option) override {
    const auto& [letter, text, place, name] = option;
    if (is_one_of(name, "b j now pty r R shell sync tcon")) {
      DROVER_TRY(const bool is_yes, parse_answer(text));
      if (!is_yes && name != "r") {
        return {};
      }
    }
    if (const auto* refused = std::ranges::find(kRefused, name, &VariablePattern::first);
        refused != kRefused.end()) {
      return fail(Fault::unsupported, "this option is not supported; {}", refused->second);
    }
    if (is_one_of(name, kWithoutEffect) || (is_soft_ && is_one_of(name, "l q"))) {
      warnings_->push_back(place + (is_one_of(name, "l q") ? " after -soft" : "") +
                           " has no effect");
      return {};
    }
    DROVER_CHECK(apply_to_scheduling(option));
    DROVER_CHECK(apply_to_record(option));
    return apply_to_process(option);
  }

  Result<> apply_to_scheduling(const Option& option) {
    const auto& [letter, text, place, name] = option;
    if (name == "soft" || name == "hard") {
      is_soft_ = name == "soft";
    } else if (name == "q") {
      add_items(text, queues_);
    } else if (name == "l") {
      add_resource_items(option, resources_);
    } else if (name == "t") {
      DROVER_TRY(tasks_, parse_task_range(text));
      spec().array = tasks_->array;
    } else if (name == "h") {
      spec().hold = true;
    } else if (name == "r") {
      DROVER_TRY(spec().rerunnable, parse_answer(text));
    } else if (name == "p") {
      return set_priority(text);
    } else if (name == "a" || name == "dl") {
      DROVER_TRY((name == "a" ? spec().start_after : spec().deadline),
                 parse_start_time(text, submitter_->now, PastDate::stays));
    } else if (name == "ar") {
      spec().reservation = text;
    } else if (name == "w") {
      return check_choice(text, "e w n p v");
    }
    return {};
  }

  Result<> apply_to_record(const Option& option) {
    const auto& [letter, text, place, name] = option;
    if (name == "N") {
      spec().name = text;
    } else if (is_one_of(name, "P g") || (name == "A" && !given_.has("P") && !given_.has("g"))) {
      // It is the project that has shares and limits. Beside one, -A only sets SGE_ACCOUNT.
      spec().account = text;
    } else if (name == "M") {
      add_recipients(option, spec().mail, *warnings_);
    } else if (name == "m") {
      return add_mail_points(text);
    }
    return {};
  }

  Result<> apply_to_process(const Option& option) {
    const auto& [letter, text, place, name] = option;
    Command& command = spec().command;
    if (name == "o" || name == "i") {
      DROVER_TRY((name == "o" ? command.output : command.input), parse_path(option, *warnings_));
    } else if (name == "e") {
      DROVER_TRY(command.error, parse_path(option, *warnings_));
    } else if (name == "cwd" || name == "wd") {
      directory_ = option;
    } else if (name == "V") {
      draft_.inherits_environment = true;
    } else if (name == "v") {
      return pass_variables_or_blanks(option);
    } else if (name == "umask") {
      command.umask = parse_integer<uint32_t>(text, 8).value_or(UINT32_MAX);
    }
    return {};
  }

  /// Grid Engine sets a variable to nothing if the submitter lacks it.
  Result<> pass_variables_or_blanks(const Option& option) {
    Submitter with_blanks{.environment = submitter_->environment};
    for (const std::string_view item : split(option.value, ',')) {
      with_blanks.environment.variables.push_back({std::string(trim(item)), ""});
    }
    return pass_variables(option, with_blanks, draft_, *warnings_);
  }

  /// Son of Grid Engine lets -V undo -v, which drops a value that the user has written down.
  void warn_of_replaced_variables() {
    for (const Variable& variable : draft_.added.variables) {
      if (draft_.inherits_environment &&
          submitter_->variable(variable.name).value_or(variable.value) != variable.value) {
        warnings_->push_back(
            fmt::format("{} gets the value of -v, where Son of Grid Engine would keep that of -V",
                        printable(variable.name)));
      }
    }
  }

  Result<> set_priority(const std::string& text) {
    constexpr int32_t kHighest = 1024;
    const auto priority = parse_integer<int32_t>(text.substr(text.starts_with('+') ? 1 : 0));
    if (!priority || *priority < -kHighest || *priority > kHighest) {
      return fail(Fault::invalid, "{} is not a priority from -1023 to 1024", quote(text));
    }
    spec().priority = std::min(*priority, kHighest - 1);
    return {};
  }

  /// Several -m add up, until one says n.
  Result<> add_mail_points(const std::string& points) {
    if (points.find_first_not_of("beasn,") != std::string::npos) {
      return check_choice(points, "b e a s n");
    }
    const auto has = [&](char point) { return points.find(point) != std::string::npos; };
    Mail& mail = spec().mail;
    mail.on_start = !has('n') && (mail.on_start || has('b'));
    mail.on_end = !has('n') && (mail.on_end || has('e'));
    mail.on_abort = mail.on_requeue = !has('n') && (mail.on_abort || has('a'));
    return {};
  }

  Result<> combine_options() override {
    DROVER_CHECK(apply_each(given_.options, [&](const Option& option) -> Result<> {
      if (option.name == "tc" && spec().array) {
        DROVER_TRY(const uint32_t most, parse_count(option.value, 0));
        spec().array->max_running = most == 0 ? std::nullopt : std::optional(most);
      }
      return option.name.starts_with("hold_jid") ? add_dependencies(option, *submitter_, spec())
                                                 : Result<>{};
    }));
    DROVER_CHECK(
        directory_
            ? apply_each({*directory_}, [&](const Option& option) { return set_directory(option); })
            : Result<>{});
    Command& command = spec().command;
    command.error =
        says_yes(given_, "j") ? std::nullopt : std::optional(command.error.value_or(""));
    DROVER_CHECK(choose_interpreter(given_.value("S"), draft_, *warnings_));
    warn_of_replaced_variables();
    DROVER_CHECK(set_slots());
    DROVER_CHECK(set_queues());
    const std::string environment = given_.value("pe").value_or("");
    DROVER_CHECK(apply_resource_items(resources_, cut(environment, ' ').first, cluster_, shape_,
                                      spec(), *warnings_));
    return request_resources();
  }

  Result<> set_directory(const Option& option) {
    std::string& directory = spec().command.directory;
    const std::string here = literal_template(submitter_->directory.native());
    DROVER_TRY(const std::string path,
               option.name == "cwd" ? here : parse_path(option, *warnings_));
    const std::string known = with_placeholder(
        with_placeholder(path, "home", submitter_->account.home), "user", submitter_->account.name);
    // The folder cannot be checked if its name depends on the job, or if another job may make it.
    if (option.name == "cwd" || !starts_now(spec()) || known.find('{') != std::string::npos) {
      directory = (os::Path(here) / known).native();
      return {};
    }
    DROVER_TRY(directory, submitter_->existing_folder(known));
    return {};
  }

  [[nodiscard]] std::optional<std::string> resource(std::string_view name) const {
    const auto found = std::ranges::find(resources_, name, &ResourceItem::name);
    return found == resources_.end() ? std::nullopt : std::optional(found->value);
  }

  Result<> set_slots() {
    const auto latest_first = std::views::reverse(given_.options);
    if (const auto option = std::ranges::find(latest_first, "pe", &Option::name);
        option != latest_first.end()) {
      return apply_each({*option}, [&](const Option& /*option*/) {
        return apply_parallel_environment(given_, cluster_, shape_);
      });
    }
    if (const auto slots = resource("slots")) {
      shape_.nodes = 1;
      DROVER_TRY(shape_.tasks, parse_count(*slots));
    }
    return {};
  }

  /// A job is in one queue, so that of its first node stands for all. A job class sets defaults and
  /// limits, which is what a queue does here.
  Result<> set_queues() {
    for (const auto& list : {resource("qname"), given_.value("masterq")}) {
      if (list) {
        queues_.clear();
        add_items(*list, queues_);
      }
    }
    if (const auto job_class = given_.value("jc"); job_class && queues_.empty()) {
      queues_ = {*job_class};
    } else if (job_class) {
      warnings_->emplace_back("-jc has no effect on a job that names its queue");
    }
    DROVER_TRY(const Destination destination, destination_of(queues_, cluster_, *warnings_));
    spec().queue = destination.queues;
    if (!destination.hosts.empty()) {
      shape_.properties.push_back(destination.hosts);
    }
    return {};
  }

  Result<> complete() override {
    Command& command = spec().command;
    command.directory = command.directory.empty() ? "{home}" : command.directory;
    const std::string id = spec().array ? "{job}.{index}" : "{job}";
    resolve_output_paths("{name}.o" + id, "{name}.e" + id, "0");
    if (!command.input.empty()) {
      command.input = resolve_output_path(command.input, command.directory, "");
      command.input = spec().array ? command.input : with_placeholder(command.input, "index", "0");
    }
    set_ending();
    add_job_variables(given_, tasks_, *submitter_, draft_);
    return {};
  }

  /// Grid Engine ends a job with KILL, unless the job has asked for a warning.
  void set_ending() {
    std::optional<Signal>& signal = spec().command.end_signal;
    if (is_for_windows(spec())) {
      signal.reset();
      return;
    }
    if (!signal && given_.has("notify")) {
      signal = Signal::usr2;
    }
    if (signal) {
      spec().default_grace = kNotifyTime;
    } else {
      // The caller may have asked for a grace period, and that starts with TERM.
      signal = spec().grace ? Signal::term : Signal::kill;
    }
  }

  ClusterFacts cluster_;
  bool is_soft_ = false;
  std::vector<std::string> queues_;
  std::vector<ResourceItem> resources_;
  std::optional<Option> directory_;
  std::optional<TaskRange> tasks_;
};

}  // namespace

bool asks_for_check(const ParsedArguments& given) {
  return given.has("verify") || is_one_of(given.value("w").value_or("n"), "v p");
}

Result<Draft> translate_for_qsub(const Script& script, const std::vector<Option>& options,
                                 const Submitter& submitter, Warnings& warnings,
                                 const AdjustDraft& adjust) {
  return Translation(script, submitter, warnings).translate(options, adjust);
}

Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust) {
  ParsedArguments given;
  DROVER_TRY(given.options, options_in_force(options, submitter, warnings));
  if (asks_for_check(given)) {
    return fail(Fault::unsupported,
                "-verify, -w v and -w p ask for a check and no job; use qsub, or --dry-run");
  }
  for (const Option& option : given.options) {
    if (option.name == "terse" ||
        (is_one_of(option.name, "sync now") && says_yes(given, option.name))) {
      warnings.push_back(option.place + " has an effect only under qsub");
    }
  }
  return translate_for_qsub(script, given.options, submitter, warnings, adjust);
}

}  // namespace drover::frontend::sge
