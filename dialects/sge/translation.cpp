#include "dialects/sge/translation.hpp"

#include <algorithm>

#include "client/connection/job_names.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/job_lookup.hpp"
#include "dialects/common/start_time.hpp"
#include "dialects/common/task_shape.hpp"
#include "dialects/common/task_translator.hpp"

namespace drover::frontend::sge {
namespace {

using enum Takes;

constexpr auto kOptions = std::to_array<OptionSpec>({{"N"},
                                                     {"q"},
                                                     {"P"},
                                                     {"A"},
                                                     {"pe", two_values},
                                                     {"l"},
                                                     {"t"},
                                                     {"tc"},
                                                     {"hold_jid"},
                                                     {"hold_jid_ad"},
                                                     {"o"},
                                                     {"e"},
                                                     {"j"},
                                                     {"cwd", nothing},
                                                     {"wd"},
                                                     {"V", nothing},
                                                     {"v"},
                                                     {"S"},
                                                     {"m"},
                                                     {"M"},
                                                     {"h", nothing},
                                                     {"r"},
                                                     {"p"},
                                                     {"a"},
                                                     {"notify", nothing},
                                                     {"hard", nothing},
                                                     {"R"},
                                                     {"w"},
                                                     {"js"},
                                                     {"binding"},
                                                     {"terse", nothing}});

constexpr auto kVariables = std::to_array<VariablePattern>({{"JOB_ID", "{job}"},
                                                            {"JOB_NAME", "{name}"},
                                                            {"REQUEST", "{name}"},
                                                            {"QUEUE", "{queue}"},
                                                            {"NSLOTS", "{slots}"},
                                                            {"NHOSTS", "{nodes}"},
                                                            {"ENVIRONMENT", "BATCH"},
                                                            {"RESTARTED", "{restarts:1}"},
                                                            {"TMP", "{scratch}"}});

/// Grid Engine queues a job again if it exits with 99. Drover does that for a checkpoint's exit
/// code.
constexpr Checkpointing kRescheduling{Signal::usr2, 99};

Result<bool> parse_answer(std::string_view text) {
  DROVER_CHECK(check_choice(lowercase(text), "y yes n no"));
  return lowercase(text).starts_with('y');
}

/// Reads a duration in which an empty field is zero, as in "1::".
Result<Duration> parse_time(std::string_view text) {
  std::vector<std::string> fields;
  for (const std::string_view field : split(text, ':')) {
    fields.emplace_back(field.empty() ? "0" : field);
  }
  return parse_duration(join(fields, ":"));
}

bool has_halted(const JobView& job) {
  return dependency_status_of(job.status).passes_on == SkipCause::halt;
}

/// The jobs that -hold_jid with a name waits for: the live jobs of that name, and any that has
/// halted its successors by exiting with 100. Grid Engine keeps such a job in the queue until
/// someone deals with it. Here it counts until another job of that name is submitted.
Result<std::vector<JobView>> jobs_to_wait_for(const std::string& name, const Submitter& submitter) {
  // Live jobs are listed first, so that a job which ends in between is in one list or the other.
  DROVER_TRY(std::vector<JobView> jobs, own_jobs_named(name, false, submitter));
  DROVER_TRY(const auto failed, own_jobs_named("*", true, submitter, State::failed));
  // Listing the whole history is slow, and matters only if some job has halted its successors.
  if (std::ranges::any_of(failed, has_halted)) {
    DROVER_TRY(jobs, own_jobs_named(name, true, submitter));
    keep_dependency_targets(jobs, submitter.now);
    std::erase_if(
        jobs, [](const JobView& job) { return has_ended(job.status.state) && !has_halted(job); });
  }
  return jobs;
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
            submitter, warnings) {}

 private:
  Result<> combine_options() override {
    if (const auto most = given_.value("tc"); most && spec().array) {
      DROVER_TRY(spec().array->max_running, parse_count(*most));
    }
    if (soft_limit_ && spec().time_limit > soft_limit_) {
      spec().warning = {Signal::usr1, *spec().time_limit - *soft_limit_};
    }
    spec().time_limit = spec().time_limit ? spec().time_limit : soft_limit_;
    spec().command.error = joins_ ? std::nullopt : std::optional(spec().command.error.value_or(""));
    return request_resources();
  }

  Result<> apply(const Option& option) override {
    const auto& [letter, text, place, name] = option;
    if (name == "N") {
      spec().name = text;
    } else if (name == "P" || name == "A") {
      spec().account = text;
    } else if (name == "q") {
      return set_queue(text);
    } else if (name == "pe") {
      return set_slots(text);
    } else if (name == "l") {
      return add_resources(option);
    } else if (name == "t") {
      DROVER_TRY(spec().array, parse_array(text));
    } else if (name.starts_with("hold_jid")) {
      return add_dependencies(text, name != "hold_jid");
    } else if (name == "h") {
      spec().hold = true;
    } else if (name == "r") {
      DROVER_TRY(spec().rerunnable, parse_answer(text));
    } else if (name == "p") {
      spec().priority = parse_integer<int32_t>(text).value_or(INT32_MAX);
    } else if (name == "a") {
      DROVER_TRY(spec().start_after, parse_start_time(text, submitter_->now, PastDate::stays));
    } else if (name == "notify") {
      spec().warning = {Signal::usr2, std::chrono::minutes(1)};
    } else if (is_one_of(name, "R w js binding terse")) {
      warnings_->push_back(place + " has no effect");
    }
    return apply_to_process(option);
  }

  Result<> apply_to_process(const Option& option) {
    const auto& [letter, text, place, name] = option;
    Command& command = spec().command;
    if (name == "o") {
      DROVER_TRY(command.output, parse_path(text));
    } else if (name == "e") {
      DROVER_TRY(command.error, parse_path(text));
    } else if (name == "j") {
      DROVER_TRY(joins_, parse_answer(text));
    } else if (name == "cwd" || name == "wd") {
      DROVER_TRY(command.directory, name == "cwd" ? literal_template(submitter_->directory.native())
                                                  : submitter_->existing_folder(replace_all(
                                                        text, "$HOME", submitter_->account.home)));
    } else if (name == "V") {
      draft_.inherits_environment = true;
    } else if (name == "v") {
      return pass_variables(option, *submitter_, draft_, *warnings_);
    } else if (name == "S") {
      set_interpreter(text);
    } else if (name == "M") {
      DROVER_TRY(spec().mail.to, parse_recipients(text));
    } else if (name == "m") {
      const auto has = [&](char point) { return option.value.find(point) != std::string::npos; };
      spec().mail = {has('b'), has('e'), false, has('a'), has('a'), spec().mail.to};
      return text.find_first_not_of("beasn,") == std::string::npos
                 ? Result<>{}
                 : check_choice(text, "b e a s n");
    }
    return {};
  }

  /// Reads -S. Scripts name interpreters such as python or perl there, as well as shells.
  void set_interpreter(const std::string& path) {
    if (path.ends_with("sh")) {
      spec().command.login_shell = path;
    } else if (!draft_.script->starts_with("#!")) {
      draft_.script = std::make_shared<std::string>("#!" + path + "\n" + *draft_.script);
    }
  }

  /// Reads -q, which is "queue" or "queue@host".
  Result<> set_queue(std::string_view text) {
    const auto [queue, host] = cut(text, '@');
    if (text.find_first_of(",?[") != std::string_view::npos ||
        host.value_or("").find_first_of("*@") != std::string_view::npos) {
      return unsupported("a list or a pattern of queues");
    }
    spec().queue = queue == "*" ? "" : queue;
    if (host) {
      shape_.properties.emplace_back(cut(*host, '.').first);
    }
    return {};
  }

  /// Reads -pe. Each site defines its own parallel environments, so the name has to decide: one
  /// that suggests MPI may span nodes, and any other gets one node.
  Result<> set_slots(std::string_view text) {
    const auto [environment, range] = cut(text, ' ');
    const auto [least, most] = cut(range.value_or(""), '-');
    DROVER_TRY(shape_.tasks, parse_count(least.empty() && most ? "1" : least));
    const std::string name = lowercase(environment);
    const bool may_spread = name.find("mpi") != std::string::npos || name.starts_with("orte");
    shape_.nodes = may_spread ? std::nullopt : std::optional(1U);
    return {};
  }

  Result<> add_resources(const Option& option) {
    for (const std::string_view item : split(option.value, ',')) {
      const auto [written, given] = cut(item, '=');
      if (item.empty()) {
        return fail(Fault::invalid, "nothing follows a comma; remove it, or the blank after it");
      }
      if (const Result<> added =
              add_resource(lowercase(written), std::string(given.value_or("true")), option.place);
          !added) {
        return fail_at(printable(written), added.error());
      }
    }
    return {};
  }

  Result<> add_resource(const std::string& name, const std::string& text,
                        const std::string& place) {
    if (name == "h_rt" || name == "s_rt") {
      DROVER_TRY((name == "h_rt" ? spec().time_limit : soft_limit_), parse_time(text));
    } else if (name == "h_cpu") {
      DROVER_TRY(spec().cpu_limit, parse_time(text));
    } else if (name == "h_fsize") {
      DROVER_TRY(spec().command.max_file_size, parse_size(text));
    } else if (is_one_of(name,
                         "h_vmem s_vmem mem_free mf h_rss mem m_mem_free virtual_free vf h_data "
                         "tmem ram_free")) {
      DROVER_TRY(const Bytes size, parse_size(text));
      if (size < mebibytes(1)) {
        warnings_->push_back(
            fmt::format("{}: {} is only {}; add a unit, as in 2G", place, name, format_size(size)));
      }
      shape_.memory_per_core = std::max<std::optional<Bytes>>(shape_.memory_per_core, size);
    } else if (name == "slots" || name == "s") {
      return set_slots("smp " + text);
    } else if (is_one_of(name, "gpu gpus ngpus")) {
      DROVER_TRY(const uint32_t count, lowercase(text) == "true" ? 1 : parse_count(text));
      shape_.set_per_node({std::string(kGpus), count});
    } else if (is_one_of(name, "h_stack s_stack")) {
      return set_stack(text);
    } else if (is_one_of(name, "arch a")) {
      warnings_->push_back(fmt::format("{}: {} has no effect", place, name));
    } else {
      return add_site_resource(name, text);
    }
    return {};
  }

  Result<> set_stack(const std::string& text) {
    ProcessLimit stack{"stack"};
    if (lowercase(text) != "infinity") {
      DROVER_TRY(const Bytes size, parse_size(text));
      stack.value = size.count;
    }
    spec().command.limits = {stack};
    return {};
  }

  Result<> add_site_resource(const std::string& name, const std::string& text) {
    DROVER_CHECK(validate_plain_name(name));
    const bool is_true = lowercase(text) == "true";
    if (is_one_of(name, "exclusive excl")) {
      shape_.request.is_exclusive = is_true || text == "1";
    } else if (const Result<Bytes> amount = parse_size(text)) {
      shape_.per_task.push_back({name, amount->count});
    } else if (is_true || lowercase(text) == "false") {
      shape_.properties.push_back(is_true ? name : "!" + name);
    } else {
      DROVER_CHECK(is_one_of(name, "hostname h") ? validate_plain_name(text)
                                                 : unsupported("a resource with text for a value"));
      shape_.properties.emplace_back(cut(text, '.').first);
    }
    return {};
  }

  Result<> add_dependencies(std::string_view list, bool is_memberwise) {
    const auto wait_for = [&](const JobId& parent) {
      spec().dependencies.push_back({.condition = Condition::ended,
                                     .parent = parent,
                                     .memberwise = is_memberwise,
                                     .heeds_halt = true});
    };
    for (const std::string_view item : split(list, ',')) {
      if (const Result<JobId> id = parse_job_name(item)) {
        wait_for(*id);
        continue;
      }
      DROVER_TRY(const std::vector<JobView> jobs, jobs_to_wait_for(std::string(item), *submitter_));
      std::ranges::for_each(jobs, wait_for, &JobView::id);
    }
    return {};
  }

  static Result<std::string> parse_path(std::string_view text) {
    std::string path = literal_template(text.substr(text.starts_with(':') ? 1 : 0));
    for (const auto& [name, pattern] : {VariablePattern("HOME", "{home}"),
                                        {"USER", "{user}"},
                                        {"JOB_ID", "{job}"},
                                        {"JOB_NAME", "{name}"},
                                        {"HOSTNAME", "{node}"},
                                        {"TASK_ID", "{index}"}}) {
      path = replace_all(replace_all(path, fmt::format("${{{{{}}}", name), pattern),
                         fmt::format("${}", name), pattern);
    }
    if (const auto [host, rest] = cut(path, ':');
        rest && host.find('/') == std::string_view::npos) {
      return unsupported("a host before the path");
    }
    if (path.find('$') != std::string::npos) {
      return fail(Fault::invalid,
                  "{} has a variable other than $HOME, $USER, $JOB_ID, $JOB_NAME, $HOSTNAME or "
                  "$TASK_ID; remove it",
                  quote(text));
    }
    return path;
  }

  Result<> complete() override {
    std::string& directory = spec().command.directory;
    directory = directory.empty() ? "{home}" : directory;
    const std::string id = spec().array ? "{job}.{index}" : "{job}";
    resolve_output_paths("{name}.o" + id, "{name}.e" + id, "undefined");
    add_job_variables();
    return {};
  }

  void add_job_variables() {
    add_login_variables(draft_);
    add_variables(draft_, kVariables);
    for (const char* name : {"HOME", "LOGNAME", "PATH", "SHELL"}) {
      if (const auto value = submitter_->variable(name)) {
        set_variable(draft_, fmt::format("SGE_O_{}", name), literal_template(*value));
      }
    }
    set_variable(draft_, "SGE_O_HOST", literal_template(submitter_->host));
    set_variable(draft_, "SGE_O_WORKDIR", literal_template(submitter_->directory.native()));
    set_variable(draft_, "SGE_CWD_PATH", spec().command.directory);
    const std::optional<ArraySpec>& array = spec().array;
    const std::vector<IndexRange> ranges =
        array ? array->indexes.ranges : std::vector<IndexRange>(1);
    for (const auto& [name, pattern] : {std::pair<const char*, std::string>("ID", "{index}"),
                                        {"FIRST", std::to_string(ranges.front().first)},
                                        {"LAST", std::to_string(ranges.back().last)},
                                        {"STEPSIZE", std::to_string(ranges.front().step)}}) {
      set_variable(draft_, fmt::format("SGE_TASK_{}", name), array ? pattern : "undefined");
    }
  }

  std::optional<Duration> soft_limit_;
  bool joins_ = false;
};

}  // namespace

Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place) {
  return parse_single_dash_options(words, kOptions, place);
}

Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust) {
  return Translation(script, submitter, warnings).translate(options, adjust);
}

}  // namespace drover::frontend::sge
