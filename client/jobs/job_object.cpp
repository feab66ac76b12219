#include "client/jobs/job_object.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/text.hpp"

namespace drover::cli {
namespace {

using Json = nlohmann::json;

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

}  // namespace

/// A list repeats the option, and an object gives NAME=value pairs.
Result<> add_choices(const std::string& key, const Json& value, std::vector<Choice>& choices) {
  std::string name = lowercase(key);
  std::ranges::replace(name, '_', '-');
  const JobOption* option = find_job_option(name);
  if (option == nullptr) {
    return fail(Fault::invalid,
                "{} is not a key; use command, script, args or an option of submit{}", quote(key),
                suggest_job_option(name, ""));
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
    if (item.key().find('=') != std::string::npos) {
      return fail(Fault::invalid, "{} cannot be a name, since it has an = in it",
                  quote(item.key()));
    }
    DROVER_CHECK(add(item.value(), value.is_object() ? item.key() + "=" : ""));
  }
  return {};
}

Result<JobObject> read_job_object(const Json& job, std::vector<Choice> choices) {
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
  return JobObject{std::move(command), script.value_or(""),
                   arguments.value_or(std::vector<std::string>{}), std::move(choices)};
}

}  // namespace drover::cli
