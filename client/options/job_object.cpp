#include "client/options/job_object.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "core/base/text.hpp"

namespace drover::frontend {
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
    return fmt::to_string(value.get<double>());  // Data frames write 2 as 2.0, which becomes "2".
  }
  return value.is_string() ? value.get<std::string>() : value.dump();
}

/// In valid JSON, each colon outside a string follows a key.
size_t count_keys(std::string_view text) {
  size_t keys = 0;
  bool is_in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '"') {
      is_in_string = !is_in_string;
    } else if (text[at] == ':' && !is_in_string) {
      ++keys;
    }
  }
  return keys;
}

/// It does not recurse, since the input decides how deep the values are nested.
size_t count_keys_kept(const Json& root) {
  size_t keys = 0;
  for (std::vector<const Json*> unvisited{&root}; !unvisited.empty();) {
    const Json& value = *unvisited.back();
    unvisited.pop_back();
    keys += value.is_object() ? value.size() : 0;
    for (const Json& part : value) {
      if (part.is_structured()) {
        unvisited.push_back(&part);
      }
    }
  }
  return keys;
}

tl::unexpected<Error> given_twice(std::string_view key) {
  return fail(Fault::invalid, "the key {} is given twice; keep only one", quote(key));
}

/// A job that has a step is called after it, unless it has a name too.
void name_after_step(std::vector<ChosenOption>& choices) {
  if (const auto step = std::ranges::find(choices, "step",
                                          [](const ChosenOption& one) { return one.option->name; });
      step != choices.end()) {
    choices.insert(choices.begin(), {find_job_option("name"), step->value, step->place});
  }
}

Result<> check_table(const Json* each, bool is_each_line) {
  if (each != nullptr && !each->is_string() && (is_each_line || !each->is_array())) {
    return fail(Fault::invalid,
                R"("each" must be a path or a list of objects, and "each_line" a path)");
  }
  return {};
}

}  // namespace

Result<> check_keys_are_unique(std::string_view text, const Json& parsed) {
  // Counting is much quicker than the parser's callback, which is needed only to name the key.
  if (count_keys(text) == count_keys_kept(parsed)) {
    return {};
  }
  std::vector<std::set<std::string>> open_objects;
  std::string repeated;
  const auto watch = [&](int /*depth*/, Json::parse_event_t event, Json& value) {
    if (event == Json::parse_event_t::object_start) {
      open_objects.emplace_back();
    } else if (event == Json::parse_event_t::object_end) {
      open_objects.pop_back();
    } else if (event == Json::parse_event_t::key &&
               !open_objects.back().insert(value.get<std::string>()).second) {
      repeated = value.get<std::string>();
    }
    return true;
  };
  std::ignore = Json::parse(text, watch, false);
  return given_twice(repeated);
}

Result<> add_choices(const std::string& key, const Json& value,
                     std::vector<ChosenOption>& choices) {
  std::string name = lowercase(key);
  std::ranges::replace(name, '_', '-');
  const JobOption* option = find_job_option(name);
  if (option == nullptr) {
    return fail(Fault::invalid,
                "{} is not a key; use command, script, args or an option of submit{}", quote(key),
                suggest_job_option(name, ""));
  }
  const bool repeats = option->traits.may_repeat;
  // Keys are read without regard to case, and with _ for -, so one can have several spellings.
  if (!repeats && std::ranges::count(choices, option, &ChosenOption::option) > 0) {
    return given_twice(name);
  }
  const auto add = [&](const Json& item, const std::string& prefix) -> Result<> {
    const bool is_flag = option->value_name.empty();
    if (is_flag ? !item.is_boolean() : !item.is_string() && !item.is_number()) {
      return fail(Fault::invalid, "{} must be {}", quote(key),
                  is_flag ? "true or false" : "a string or a number");
    }
    const bool is_epoch = is_one_of(name, "start-after start-before deadline") && item.is_number();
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

Result<JobObject> read_job_object(const Json& job, const std::vector<ChosenOption>& defaults) {
  std::vector<ChosenOption> choices;
  std::optional<std::vector<std::string>> command;
  std::optional<std::vector<std::string>> arguments;
  std::optional<std::string> script;
  const Json* each = nullptr;
  bool is_each_line = false;
  for (const auto& [key, value] : job.get_ref<const Json::object_t&>()) {
    const std::string name = lowercase(key);
    if (value.is_null()) {
      continue;
    }
    if ((name == "command" && command) || (name == "args" && arguments) ||
        (name == "script" && script) ||
        (is_one_of(name, "each each_line each-line") && each != nullptr)) {
      return given_twice(name);
    }
    if (name == "command" || name == "args") {
      auto& words = name == "command" ? command : arguments;
      DROVER_TRY(words, strings_of(key, value));
    } else if (name == "script" && value.is_string()) {
      script = value.get<std::string>();
    } else if (is_one_of(name, "each each_line each-line")) {
      each = &value;
      is_each_line = name != "each";
    } else {
      DROVER_CHECK(add_choices(key, value, choices));
    }
  }
  if (command.has_value() == script.has_value() || (command && arguments)) {
    return fail(Fault::invalid,
                R"(a job needs either "command", or "script" with optional "args")");
  }
  DROVER_CHECK(check_table(each, is_each_line));
  name_after_step(choices);
  choices.insert(choices.begin(), defaults.begin(), defaults.end());
  return JobObject{std::move(command),
                   script.value_or(""),
                   arguments.value_or(std::vector<std::string>{}),
                   std::move(choices),
                   each,
                   is_each_line};
}

}  // namespace drover::frontend
