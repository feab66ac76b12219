#include "agent/pmi/commands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace drover::pmi {
namespace {

constexpr size_t kLengthColumns = 6;

tl::unexpected<Error> too_long() {
  return fail(Fault::over_limit, "sent a PMI command of more than {} bytes", kLongestCommand);
}

tl::unexpected<Error> not_a_command(std::string_view text) {
  return fail(Fault::malformed, "wrote {} to $PMI_FD, which is not a PMI command", quote(text));
}

std::vector<KeyValue> fields_of_line(std::string_view line) {
  std::vector<KeyValue> fields;
  for (const std::string_view word : words_of(line)) {
    const auto [key, value] = cut(word, '=');
    if (value && is_one_of(key, "value message")) {  // These come last, and may have blanks.
      fields.push_back({std::string(key), std::string(value->begin(), line.end())});
      break;
    }
    fields.push_back({std::string(key), std::string(value.value_or(""))});
  }
  return fields;
}

/// A semicolon in a value should be doubled. Slurm's client does not do that, so text without a key
/// also counts as a part of the value before it.
std::vector<KeyValue> fields_of_body(std::string_view body) {
  std::vector<KeyValue> fields;
  while (!body.empty()) {
    size_t end = body.find(';');
    while (end != std::string_view::npos && body.substr(end).starts_with(";;")) {
      end = body.find(';', end + 2);
    }
    const std::string text = replace_all(body.substr(0, end), ";;", ";");
    const auto [key, value] = cut(text, '=');
    if (value || fields.empty()) {
      fields.push_back({std::string(key), std::string(value.value_or(""))});
    } else {
      fields.back().value += ";" + text;
    }
    body.remove_prefix(end == std::string_view::npos ? body.size() : end + 1);
  }
  return fields;
}

/// Makes a command of the fields, which came from the first `size` bytes, and removes those bytes.
Result<std::optional<Command>> take_command(std::vector<KeyValue> fields, std::string& input,
                                            size_t size) {
  if (fields.empty() || !is_one_of(fields.front().key, "cmd mcmd")) {
    return not_a_command(trim(std::string_view(input).substr(0, size)));
  }
  input.erase(0, size);
  return Command{fields.front().value, {fields.begin() + 1, fields.end()}};
}

Result<std::optional<Command>> read_line(std::string& input) {
  const size_t end = input.find('\n');
  if (std::min(end, input.size()) > kLongestCommand) {
    return too_long();
  }
  if (end == std::string::npos) {
    return std::nullopt;
  }
  return take_command(fields_of_line(std::string_view(input).substr(0, end)), input, end + 1);
}

Result<std::optional<Command>> read_body(std::string& input) {
  if (input.size() < kLengthColumns) {
    return std::nullopt;
  }
  const std::string_view text = input;
  const auto length = parse_integer<size_t>(trim(text.substr(0, kLengthColumns)));
  if (!length) {
    return not_a_command(text);
  }
  if (*length > kLongestCommand) {
    return too_long();
  }
  if (text.size() < kLengthColumns + *length) {
    return std::nullopt;
  }
  return take_command(fields_of_body(text.substr(kLengthColumns, *length)), input,
                      kLengthColumns + *length);
}

}  // namespace

std::string Command::field(std::string_view key) const {
  const auto found = std::ranges::find(fields, key, &KeyValue::key);
  return found == fields.end() ? "" : found->value;
}

std::string write_command(const Command& command, Version version) {
  std::string text = "cmd=" + command.name;
  for (const auto& [key, value] : command.fields) {
    text += version == Version::one ? fmt::format(" {}={}", key, value)
                                    : fmt::format(";{}={}", key, replace_all(value, ";", ";;"));
  }
  return version == Version::one ? text + "\n"
                                 : fmt::format("{:<{}}{};", text.size() + 1, kLengthColumns, text);
}

Result<std::optional<Command>> read_command(std::string& input, Version version) {
  return version == Version::one ? read_line(input) : read_body(input);
}

}  // namespace drover::pmi
