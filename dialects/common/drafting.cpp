#include "dialects/common/drafting.hpp"

#include <algorithm>
#include <map>

#include "client/submission/local_files.hpp"
#include "client/submission/submission_builder.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover::frontend {
namespace {

/// Removes the first NAME or NAME=value from a comma-separated list, and returns it. A value may
/// contain commas if the whole of it is in quotes.
std::pair<std::string, std::optional<std::string>> take_setting(std::string_view& list) {
  const size_t end_of_name = std::min(list.find_first_of(",="), list.size());
  std::string name(trim(list.substr(0, end_of_name)));
  list.remove_prefix(end_of_name);
  std::optional<std::string> value;
  if (list.starts_with('=')) {
    list.remove_prefix(1);
    const bool is_quoted = list.starts_with('\'') || list.starts_with('"');
    const size_t close = is_quoted
                             ? (std::string(list) + ",").find(std::string{list.front(), ','}, 1)
                             : std::string::npos;
    const size_t end =
        close == std::string::npos ? std::min(list.find(','), list.size()) : close + 1;
    value = close == std::string::npos ? list.substr(0, end) : list.substr(1, close - 1);
    list.remove_prefix(end);
  }
  list.remove_prefix(list.empty() ? 0 : 1);
  return {std::move(name), std::move(value)};
}

/// Pads a number with zeros, or has the node do so if `value` is the placeholder of one.
std::string padded(const std::string& value, int width) {
  if (is_one_of(value, "{job} {index} {number}") && width > 0) {
    return fmt::format("{}:{}}}", value.substr(0, value.size() - 1), width);
  }
  return parse_integer<uint64_t>(value) ? fmt::format("{:0>{}}", value, width) : value;
}

}  // namespace

void set_variable(Draft& draft, std::string name, std::string pattern) {
  draft.added.variables.push_back({std::move(name), std::move(pattern), true});
}

void bind_variable(Draft& draft, std::string name, RequestField field) {
  if (const std::string value = draft.spec.text_of(field); !value.empty()) {
    set_variable(draft, name, literal_template(value));
  }
  draft.added.bindings.push_back({std::move(name), field});
}

void add_variables(Draft& draft, std::span<const VariablePattern> patterns) {
  for (const auto& [name, pattern] : patterns) {
    draft.added.variables.push_back({.name = std::string(name),
                                     .value = std::string(pattern),
                                     .is_template = true,
                                     .is_unset_if_empty = true});
  }
}

void add_login_variables(Draft& draft) {
  constexpr auto kLogin = std::to_array<VariablePattern>({{"HOME", "{home}"},
                                                          {"LOGNAME", "{user}"},
                                                          {"USER", "{user}"},
                                                          {"SHELL", "{shell}"},
                                                          {"HOSTNAME", "{node}"}});
  if (std::vector<Variable>& variables = draft.added.variables; !draft.inherits_environment) {
    variables.insert(variables.begin(), {"PATH", std::string(kPlainPath)});
  }
  add_variables(draft, kLogin);
}

Result<> pass_variable(const std::string& name, const std::optional<std::string>& given,
                       const std::string& place, const Submitter& submitter, Draft& draft,
                       Warnings& warnings) {
  DROVER_CHECK(check_may_set(name));
  const auto value = given ? given : submitter.variable(name);
  if (name.empty() && given) {
    return fail(Fault::invalid, "a value has no name; write NAME=value");
  }
  if (!value) {
    warnings.push_back(fmt::format(
        "{}: {} is not set here, so it is not passed on; a value with a comma needs quotes", place,
        quote(name)));
    return {};
  }
  draft.added.variables.push_back({name, *value});
  if (is_set_by_node(name)) {
    warnings.push_back(fmt::format("{}: {} is replaced by the node's own", place, name));
  }
  return {};
}

Result<> pass_variables(const Option& option, const Submitter& submitter, Draft& draft,
                        Warnings& warnings) {
  for (std::string_view list = option.value; !list.empty();) {
    const auto [name, given] = take_setting(list);
    DROVER_CHECK(pass_variable(name, given, option.place, submitter, draft, warnings));
  }
  return {};
}

Result<std::string> percent_template(std::string_view text,
                                     const std::map<char, std::string>& meanings,
                                     UnknownLetter unknown) {
  constexpr int kWidest = 10;
  std::string result;
  while (true) {
    const auto [plain, rest] = cut(text, '%');
    result += literal_template(plain);
    if (!rest) {
      return result;
    }
    const size_t digits =
        std::min({rest->find_first_not_of("0123456789"), rest->size(), size_t{2}});
    const char letter = digits < rest->size() ? (*rest)[digits] : ' ';
    const auto meaning = meanings.find(letter);
    if (letter != '%' && meaning == meanings.end()) {
      if (unknown == UnknownLetter::stays) {
        result += digits == 0 ? "%" : "";
        text = rest->substr(digits == 0 ? 0 : digits - 1);
        continue;
      }
      return fail(Fault::invalid, "{} means nothing in a file's name; write %% for a percent sign",
                  quote(text.substr(plain.size(), digits + 2)));
    }
    const std::string value = letter == '%' ? "%" : meaning->second;
    const int width = std::min(parse_integer<int>(rest->substr(0, digits)).value_or(0), kWidest);
    result += letter == 'x' ? value : padded(value, width);
    text = rest->substr(digits + 1);
  }
}

std::string resolve_output_path(const std::string& path, const std::string& folder,
                                std::string_view default_name) {
  std::string full = path.starts_with("{home}") ? path : (os::Path(folder) / path).native();
  if (path.starts_with("~/")) {
    full = "{home}" + path.substr(1);
  }
  const std::string as_of_now = replace_all(full, "{home}", os::own_account().home);
  return full.ends_with('/') || is_folder_here(as_of_now).value_or(false)
             ? (os::Path(full) / default_name).native()
             : full;
}

Result<Bytes> parse_megabytes(std::string_view text) {
  const bool is_bare =
      !text.empty() && text.find_first_not_of("0123456789.") == std::string_view::npos;
  return parse_size(std::string(text) + (is_bare ? "M" : ""));
}

void add_arguments(Draft& draft, const Arguments& arguments) {
  Command& command = draft.spec.command;
  for (const std::string& argument : arguments) {
    command.arguments.push_back(command.login_shell ? shell_word(argument) : argument);
  }
}

Script script_running(const Arguments& command) {
  Arguments words;
  std::ranges::transform(command, std::back_inserter(words), shell_word);
  return script_of("#!/bin/sh\nexec " + join(words, " ") + "\n");
}

}  // namespace drover::frontend
