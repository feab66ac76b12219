#include "cli/jobs_file.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/terminal.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace drover::cli {
namespace {

using Json = nlohmann::json;

constexpr Bytes kLongestLine = mebibytes(8);

Result<Json> parse_object(std::string_view line) {
  if (line.size() > kLongestLine.count) {
    return fail(Fault::over_limit, "the line is longer than the limit of {}",
                format_size(kLongestLine));
  }
  if (!line.starts_with('{')) {
    return fail(Fault::invalid,
                R"(expected one job per line, in UTF-8, as in {{"command":["true"]}})");
  }
  try {
    return Json::parse(line);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    return fail(Fault::invalid, "not valid JSON ({}); each job is one object on one line",
                trim(cut(what, ':').second.value_or(what)).substr(0, limits::kName.count));
  }
}

Result<std::vector<std::string>> strings_of(const std::string& key, const Json& value) {
  if (!value.is_array() || !std::ranges::all_of(value, &Json::is_string)) {
    return fail(Fault::invalid, R"("{}" must be a list of strings, as in ["echo","hello"])", key);
  }
  return value.get<std::vector<std::string>>();
}

std::string text_of(const Json& value) {
  if (value.is_number_float()) {
    return fmt::to_string(value.get<double>());  // 2.0, as data frames write it, becomes 2.
  }
  return value.is_string() ? value.get<std::string>() : value.dump();
}

/// A list repeats the option, and an object gives NAME=value pairs.
Result<> add_choices(const std::string& key, const Json& value, std::vector<Choice>& choices) {
  std::string name = lowercase(key);
  std::ranges::replace(name, '_', '-');
  const JobOption* option = find_job_option(name);
  if (option == nullptr) {
    return fail(Fault::invalid, "{} is not a key; use command, script, args or an option of submit",
                quote(key));
  }
  const bool repeats = name == "env" || name == "resource" || option->name == "licence" ||
                       name == "property" || name.starts_with("after-") ||
                       name.starts_with("stage-");
  const auto add = [&](const Json& item, const std::string& prefix) -> Result<> {
    const bool is_flag = option->value_name.empty();
    if (is_flag ? !item.is_boolean() : !item.is_string() && !item.is_number()) {
      return fail(Fault::invalid, "{} must be {}", quote(key),
                  is_flag ? "true or false" : "a string or a number");
    }
    const bool is_epoch = (name == "start-after" || name == "deadline") && item.is_number();
    choices.push_back({option, (is_epoch ? "@" : prefix) + text_of(item), key});
    return {};
  };
  if (!repeats || !value.is_structured()) {
    return add(value, "");
  }
  for (const auto& item : value.items()) {
    DROVER_CHECK(add(item.value(), value.is_object() ? item.key() + "=" : ""));
  }
  return {};
}

class LineReader {
 public:
  LineReader(const std::vector<Choice>& defaults, const Submitter& submitter)
      : defaults_(&defaults), submitter_(&submitter) {}

  Result<Draft> draft(std::string_view line) {
    DROVER_TRY(const Json job, parse_object(line));
    std::vector<Choice> choices = *defaults_;
    std::optional<std::vector<std::string>> command;
    std::optional<std::vector<std::string>> arguments;
    std::optional<std::string> script;
    for (const auto& [key, value] : job.get_ref<const Json::object_t&>()) {
      const std::string name = lowercase(key);
      if (value.is_null()) {
        continue;
      }
      if (name == "command" || name == "args") {
        auto& words = name == "command" ? command : arguments;
        DROVER_TRY(words, strings_of(key, value));
      } else if (name == "script" && value.is_string()) {
        script = value.get<std::string>();
      } else {
        DROVER_CHECK(add_choices(key, value, choices));
      }
    }
    if (command.has_value() == script.has_value() || (command && arguments)) {
      return fail(Fault::invalid,
                  R"(a job needs either "command", or "script" with optional "args")");
    }
    return command ? draft_command(std::move(*command), choices, *submitter_)
                   : from_script(*script, arguments.value_or(std::vector<std::string>{}), choices);
  }

 private:
  Result<Draft> from_script(const std::string& path, const std::vector<std::string>& arguments,
                            const std::vector<Choice>& choices) {
    std::vector<std::string> warnings;
    if (!scripts_.contains(path)) {
      DROVER_TRY(scripts_[path], JobScript::read(path, warnings));
    }
    Result<Draft> draft = scripts_.at(path).draft(arguments, choices, *submitter_, warnings);
    for (const std::string& warning : warnings) {
      if (warned_.insert(warning).second) {
        warn(warning);
      }
    }
    return draft;
  }

  const std::vector<Choice>* defaults_;
  const Submitter* submitter_;
  std::map<std::string, JobScript> scripts_;
  std::set<std::string> warned_;
};

}  // namespace

Result<> read_jobs_file(const std::string& path, const std::vector<Choice>& defaults,
                        const Submitter& submitter, Bundle& bundle) {
  DROVER_TRY(const std::string text,
             path == "-" ? os::read_all(STDIN_FILENO, "the list of jobs", limits::kJobsFile)
                         : os::read_file(path, limits::kJobsFile));
  LineReader reader(defaults, submitter);
  bundle.expect(static_cast<size_t>(std::ranges::count(text, '{')));
  size_t number = 0;
  for (std::optional<std::string_view> rest = text; rest;) {
    std::string_view line;
    std::tie(line, rest) = cut(*rest, '\n');
    ++number;
    line = trim(without_bom(line));  // Files that were joined have a mark each.
    if (line.empty()) {
      continue;
    }
    const Result<> added =
        reader.draft(line).and_then([&](Draft draft) { return bundle.add(std::move(draft)); });
    if (!added) {
      return fail_at(fmt::format("{}:{}", path, number), added.error());
    }
  }
  if (bundle.jobs().empty()) {
    return fail(Fault::invalid,
                R"({} holds no jobs; write one per line, as in {{"command":["true"]}})",
                quote(path));
  }
  return {};
}

}  // namespace drover::cli
