#include "dialects/lsf/translation.hpp"

#include <algorithm>

#include "client/connection/job_names.hpp"
#include "client/text/dates.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/job_lookup.hpp"
#include "dialects/common/task_shape.hpp"
#include "dialects/common/task_translator.hpp"
#include "os/calendar.hpp"

namespace drover::frontend::lsf {
namespace {

using enum Takes;

constexpr auto kOptions = std::to_array<OptionSpec>(
    {{"J"},          {"q"},           {"P"},          {"G"},          {"n"},
     {"nnodes"},     {"R"},           {"x", nothing}, {"W"},          {"c"},
     {"M"},          {"gpu"},         {"m"},          {"w"},          {"o"},
     {"e"},          {"oo"},          {"eo"},         {"cwd"},        {"L"},
     {"env"},        {"B", nothing},  {"N", nothing}, {"u"},          {"H", nothing},
     {"r", nothing}, {"rn", nothing}, {"b"},          {"U"},          {"K", nothing},
     {"g"},          {"Jd"},          {"We"},         {"ti", nothing}});

constexpr auto kVariables =
    std::to_array<VariablePattern>({{"LSB_JOBID", "{job}"},
                                    {"LSB_BATCH_JID", "{id}"},
                                    {"LSB_QUEUE", "{queue}"},
                                    {"LSB_HOSTS", "{node_of_each_slot}"},
                                    {"LSB_MCPU_HOSTS", "{nodes_and_slots}"},
                                    {"LSB_DJOB_NUMPROC", "{slots}"},
                                    {"LSB_MAX_NUM_PROCESSORS", "{slots}"},
                                    {"LSB_DJOB_HOSTFILE", "{node_file}"},
                                    // Without this, MPICH would look for LSF's own launcher.
                                    {"HYDRA_RMK", "user"}});

/// Reads a time limit, which is "M" or "H:M".
Result<Duration> parse_minutes(const std::string& text) {
  Result<Duration> limit = parse_duration(text + ":0");
  if (!limit || std::ranges::count(text, ':') > 1 ||
      text.find_first_not_of("0123456789:") != std::string::npos) {
    return fail(Fault::invalid, "{} is not a time limit; write minutes, or H:MM", quote(text));
  }
  return limit;
}

/// Reads "[[YYYY:][MM:]DD:]HH:MM". The parts that are left out are chosen so that the time is still
/// to come.
Result<Time> parse_begin(const std::string& text, Time now) {
  const std::string today = format_local(now, "%Y:%m:%d:%H:%M");
  std::vector<std::string_view> fields = split(today, ':');
  const std::vector<std::string_view> given = split(text, ':');
  if (given.size() < 2 || given.size() > fields.size()) {
    return fail(Fault::invalid, "{} is not a time; write [[YYYY:][MM:]DD:]HH:MM", quote(text));
  }
  std::ranges::copy_backward(given, fields.end());
  const std::string whole =
      fmt::format("{}-{}-{} {}:{}", fields[0], fields[1], fields[2], fields[3], fields[4]);
  if (const auto calendar = os::read_calendar(whole, "%F %R");
      calendar && (given.size() == 3 || given.size() == 4)) {
    if (const auto time =
            (given.size() == 3 ? in_this_month_or_later : in_this_year_or_later)(*calendar, now)) {
      return *time;
    }
  }
  return parse_moment(given.size() == 2 ? text : whole, now);
}

std::string_view unquoted(std::string_view text) {
  text = trim(text);
  return text.size() > 1 && (text.front() == '"' || text.front() == '\'') &&
                 text.back() == text.front()
             ? text.substr(1, text.size() - 2)
             : text;
}

class Translation final : public TaskTranslator {
 public:
  Translation(const Script& script, const Submitter& submitter, Warnings& warnings)
      : TaskTranslator({.spec = {.name = script.base_name(),
                                 .rerunnable = false,
                                 .command = {.notice_prefix = "drover: ", .appends = true}},
                        .script = script.text,
                        .inherits_environment = true},
                       submitter, warnings) {}

 private:
  Result<> combine_options() override {
    if (memory_) {
      shape_.set_per_node({std::string(kMemory), memory_->count});
    }
    if (memory_ && shape_.tasks > 1) {
      warnings_->push_back(
          fmt::format("{} is taken as the memory for each node; if your site counts it for each "
                      "core, ask for more, or write /task after it",
                      format_size(*memory_)));
    }
    spec().command.appends = given_.has("o") || given_.has("e");
    return request_resources();
  }

  Result<> apply(const Option& option) override {
    static const std::map<std::string_view, std::string JobSpec::*> kTexts = {
        {"q", &JobSpec::queue},
        {"P", &JobSpec::account},
        {"G", &JobSpec::account},
        {"U", &JobSpec::reservation}};
    const auto& [letter, text, place, name] = option;
    if (const auto field = kTexts.find(name); field != kTexts.end()) {
      spec().*field->second = text;
    } else if (name == "J") {
      return set_name(text);
    } else if (name == "W" || name == "c") {
      DROVER_TRY((name == "W" ? spec().time_limit : spec().cpu_limit), parse_minutes(text));
    } else if (name == "w") {
      return set_dependencies(text);
    } else if (name == "b") {
      DROVER_TRY(spec().start_after, parse_begin(text, submitter_->now));
    } else if (name == "r" || name == "rn") {
      spec().rerunnable = name == "r";
    } else if (name == "u") {
      DROVER_TRY(spec().mail.to, parse_recipients(text));
    } else if (is_one_of(name, "g Jd We")) {
      warnings_->push_back(place + " has no effect");
    }
    spec().hold = spec().hold || name == "H";
    spec().mail.on_start = spec().mail.on_start || name == "B";
    spec().mail.on_end = spec().mail.on_end || name == "N";
    return apply_to_shape(option).and_then([&] { return apply_to_process(option); });
  }

  Result<> apply_to_shape(const Option& option) {
    const auto& [letter, text, place, name] = option;
    if (name == "n") {
      DROVER_TRY(shape_.tasks, parse_count(cut(text, ',').first));
    } else if (name == "nnodes") {
      DROVER_TRY(shape_.nodes, parse_count(text));
    } else if (name == "R") {
      return add_requirements(option);
    } else if (name == "M") {
      return set_memory(text);
    } else if (name == "gpu") {
      return set_gpus(text);
    } else if (name == "m") {
      DROVER_CHECK(words_of(text).size() == 1 ? validate_plain_name(text)
                                              : unsupported("a choice among hosts"));
      shape_.properties.push_back(text);
    }
    shape_.request.is_exclusive = shape_.request.is_exclusive || name == "x" || name == "nnodes";
    return {};
  }

  Result<> apply_to_process(const Option& option) {
    static const std::map<char, std::string> kMeanings = {{'J', "{job}"}, {'I', "{index}"}};
    const auto& [letter, text, place, name] = option;
    Command& command = spec().command;
    if (name == "o" || name == "oo") {
      DROVER_TRY(command.output, percent_template(text, kMeanings));
      command.output_rules.output.appends = name == "o";
    } else if (name == "e" || name == "eo") {
      DROVER_TRY(command.error, percent_template(text, kMeanings));
      command.output_rules.error.appends = name == "e";
    } else if (name == "cwd") {
      DROVER_TRY(command.directory, submitter_->existing_folder(text));
    } else if (name == "L") {
      command.login_shell = text;
      draft_.inherits_environment = false;
    } else if (name == "env") {
      const auto [first, rest] = cut(text, ',');
      draft_.inherits_environment = trim(first) == "all";
      return pass_variables(
          {.value = is_one_of(trim(first), "all none") ? std::string(rest.value_or("")) : text,
           .place = place},
          *submitter_, draft_, *warnings_);
    }
    return {};
  }

  /// Reads -J, which may also make the job an array, as in "name[1-9:2]%3".
  Result<> set_name(std::string_view text) {
    const auto [name, opened] = cut(text, '[');
    spec().name = name.empty() ? spec().name : std::string(name);
    spec().array.reset();
    if (opened) {
      DROVER_TRY(spec().array, parse_array(replace_all(*opened, "]", "")));
    }
    return {};
  }

  /// Reads -w, as in "done(12) && ended(merge*)".
  Result<> set_dependencies(const std::string& text) {
    static const std::map<std::string_view, Condition> kConditions = {
        {"done", Condition::succeeded},
        {"ended", Condition::ended},
        {"exit", Condition::not_succeeded},
        {"started", Condition::started}};
    spec().dependencies.clear();
    const std::string terms = replace_all(text, "&&", "&");
    for (const std::string_view term : split(terms, '&')) {
      const auto [written, opened] = cut(trim(term), '(');
      const auto condition = kConditions.find(opened ? trim(written) : "done");
      std::string parent(unquoted(opened ? cut(*opened, ')').first : written));
      if (condition == kConditions.end() || term.find_first_of("|!,") != std::string_view::npos) {
        return unsupported(quote(trim(term)));
      }
      const bool is_memberwise = parent.ends_with("[*]");
      parent = replace_all(parent, "[*]", "");
      const Result<JobId> id = parse_job_name(parent);
      DROVER_TRY(std::vector<JobView> jobs,
                 id ? std::vector{JobView{*id}}
                    : own_jobs_named(std::string(cut(parent, '[').first), true, *submitter_));
      if (jobs.empty() && submitter_->may_ask_server) {
        return fail(Fault::bad_dependency, "{}: No matching job found", quote(parent));
      }
      const JobId member =
          parse_job_name("1" + parent.substr(std::min(parent.find('['), parent.size())))
              .value_or(JobId{});
      keep_dependency_targets(jobs, submitter_->now);
      for (const JobView& job : jobs) {
        spec().dependencies.push_back(
            {condition->second, {job.id.number, member.index}, is_memberwise});
      }
    }
    return {};
  }

  /// Reads -R, as in "span[hosts=1] rusage[mem=4000] select[fast]".
  Result<> add_requirements(const Option& option) {
    for (std::string_view rest = trim(option.value); !rest.empty();) {
      const auto [section, opened] = cut(rest, '[');
      const auto [inside, after] =
          opened ? cut(*opened, ']') : std::pair(section, std::optional(std::string_view()));
      const std::string_view name = opened ? trim(section) : "select";
      rest = trim(after.value_or(""));
      if (is_one_of(name, "order same affinity")) {
        warnings_->push_back(fmt::format("{}: {} has no effect", option.place, name));
        continue;
      }
      DROVER_CHECK(after ? check_choice(name, "span rusage select")
                         : fail(Fault::invalid, "a [ is never closed"));
      const std::string items =
          replace_all(replace_all(replace_all(inside, "&&", ","), ":", ","), " ", "");
      for (const std::string_view item : split(items, ',')) {
        DROVER_CHECK(name == "select" ? add_selection(item) : add_amount(name, item));
      }
    }
    return {};
  }

  Result<> add_selection(std::string_view item) {
    if (item.starts_with("mem>")) {
      return set_memory(item.substr(item.find_last_of(">=") + 1));
    }
    if (item.starts_with("hname!=") || item.starts_with("hname==")) {
      shape_.properties.push_back(fmt::format("{}{}", item[5] == '!' ? "!" : "",
                                              unquoted(item.substr(std::size("hname==") - 1))));
    } else if (validate_plain_name(item.substr(item.starts_with('!') ? 1 : 0))) {
      shape_.properties.emplace_back(item);
    } else if (item != "type==any") {
      return unsupported(quote(item));
    }
    return {};
  }

  Result<> add_amount(std::string_view section, std::string_view item) {
    const auto [key, given] = cut(item, '=');
    const std::string_view text = given.value_or("");
    if (section == "span") {
      DROVER_CHECK(key == "ptile" || item == "hosts=1" ? Result<>{} : unsupported(quote(item)));
      DROVER_TRY((key == "ptile" ? shape_.tasks_per_node : shape_.nodes), parse_count(text));
    } else if (key == "mem") {
      return set_memory(text);
    } else if (key.starts_with("ngpus")) {
      return set_gpus(fmt::format("num={}", text));
    } else {
      DROVER_CHECK(validate_plain_name(key));
      DROVER_TRY(const Bytes amount, parse_size(text));
      shape_.request.job_wide.push_back({lowercase(key), amount.count});
    }
    return {};
  }

  Result<> set_memory(std::string_view text) {
    const auto [amount, scope] = cut(text, '/');
    DROVER_CHECK(check_choice(scope.value_or("host"), "host task job"));
    DROVER_TRY(const Bytes size, parse_megabytes(amount));
    std::optional<Bytes>& memory = scope == "task" ? shape_.memory_per_core : memory_;
    memory = std::max<std::optional<Bytes>>(memory, size);
    memory_ = shape_.memory_per_core ? std::nullopt : memory_;
    return {};
  }

  /// Reads -gpu, as in "num=2:mode=exclusive_process". The mode changes nothing, since a job always
  /// has its GPUs to itself.
  Result<> set_gpus(std::string_view text) {
    Amount gpus{std::string(kGpus), 1};
    bool is_per_task = false;
    for (const std::string_view item :
         text == "-" ? std::vector<std::string_view>{} : split(text, ':')) {
      const auto [key, given] = cut(item, '=');
      DROVER_CHECK(check_choice(key, "num gmodel mode j_exclusive"));
      if (key == "num") {
        DROVER_TRY(gpus.value, parse_count(cut(given.value_or(""), '/').first));
        is_per_task = item.ends_with("/task");
      }
      gpus.resource = key == "gmodel" ? std::string(kGpuTypePrefix) + lowercase(given.value_or(""))
                                      : gpus.resource;
    }
    is_per_task ? shape_.per_task.push_back(gpus) : shape_.set_per_node(gpus);
    return {};
  }

  Result<> complete() override {
    const bool is_array = spec().array.has_value();
    const std::string stem = is_array ? "{job}.{index}" : "{job}";
    default_to_submit_directory();
    resolve_output_paths(stem + ".out", stem + ".err", "0");
    draft_.inherits_environment ? set_variable(draft_, "PWD", spec().command.directory)
                                : add_login_variables(draft_);
    add_variables(draft_, kVariables);
    set_variable(draft_, "LSB_JOBINDEX", is_array ? "{index}" : "0");
    set_variable(draft_, "LSB_JOBNAME", is_array ? "{name}[{index}]" : "{name}");
    set_variable(draft_, "LS_SUBCWD", literal_template(submitter_->directory.native()));
    set_variable(draft_, "LSB_SUB_HOST", literal_template(submitter_->host));
    return {};
  }

  std::optional<Bytes> memory_;
};

}  // namespace

Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place) {
  // LSF also accepts a value that is joined to its letter, as in -n4. Such words are split first.
  Arguments separated;
  bool is_value = false;
  auto word = words.begin();
  for (; word != words.end() && (is_value || word->starts_with('-')); ++word) {
    const auto* whole = std::ranges::find(
        kOptions, std::string_view(*word).substr(word->empty() ? 0 : 1), &OptionSpec::name);
    const bool is_glued = !is_value && whole == kOptions.end() && word->size() > 2 &&
                          is_one_of(word->substr(1, 1), "n W M R J q") &&
                          std::islower(static_cast<unsigned char>((*word)[2])) == 0;
    is_glued ? static_cast<void>(
                   separated.insert(separated.end(), {word->substr(0, 2), word->substr(2)}))
             : separated.push_back(*word);
    is_value = !is_value && whole != kOptions.end() && whole->takes == value;
  }
  separated.insert(separated.end(), word, words.end());
  return parse_single_dash_options(separated, kOptions, place);
}

Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust) {
  return Translation(script, submitter, warnings).translate(options, adjust);
}

}  // namespace drover::frontend::lsf
