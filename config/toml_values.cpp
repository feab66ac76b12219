#include "config/toml_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <sstream>

#include "core/base/text.hpp"
#include "os/files.hpp"

namespace drover {
namespace {

constexpr size_t kLongestKey = 8;

/// Parses a document that must have exactly one key.
std::optional<toml::table> parse_line(const std::string& line) {
  try {
    toml::table document = toml::parse(line);
    return document.size() == 1 ? std::optional(std::move(document)) : std::nullopt;
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

std::string written(const toml::node& value) {
  if (const toml::array* list = value.as_array()) {
    std::vector<std::string> items;
    std::ranges::transform(*list, std::back_inserter(items), written);
    return fmt::format("[{}]", join(items, ", "));
  }
  if (value.is_floating_point()) {
    return fmt::to_string(value.value_or(0.0));
  }
  std::ostringstream text;
  text << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return text.str();
}

std::string word_of(const toml::node& value) {
  return value.is_string() ? value.value_or(std::string()) : written(value);
}

void list_into(std::vector<Setting>& settings, const SettingKey& key, const toml::node& value,
               const std::string& file_name) {
  if (const toml::table* table = value.as_table();
      table != nullptr && (!table->empty() || key.empty())) {
    for (const auto& [name, inner] : *table) {
      SettingKey longer = key;
      longer.emplace_back(name.str());
      list_into(settings, longer, inner, file_name);
    }
    return;
  }
  const auto line = value.source().begin.line;
  Setting& setting = settings.emplace_back(Setting{key, value.is_table() ? "{}" : written(value)});
  setting.source =
      line == 0 ? "" : fmt::format("{}:{}", os::Path(file_name).filename().string(), line);
  if (const toml::array* list = value.as_array()) {
    std::ranges::transform(*list, std::back_inserter(setting.words), word_of);
  } else if (!value.is_table()) {
    setting.words = {word_of(value)};
  }
}

}  // namespace

Result<bool> apply_override(toml::table& document, const Override& change) {
  if (change.key.empty() || change.key.size() > kLongestKey) {
    return fail(Fault::invalid, "a key has from 1 to {} parts", kLongestKey);
  }
  toml::table* table = &document;
  for (const std::string& name : std::span(change.key).first(change.key.size() - 1)) {
    if (!change.value && !table->contains(name)) {
      return false;
    }
    table = table->emplace<toml::table>(name).first->second.as_table();
    if (table == nullptr) {
      return fail(Fault::invalid, "{}: {} is a value, and has no keys under it",
                  printable(format_setting_key(change.key)), quote(name));
    }
  }
  if (!change.value) {
    return table->erase(change.key.back()) > 0;
  }
  const std::optional<toml::table> parsed = parse_line("value = " + *change.value);
  if (!parsed) {
    return fail(Fault::invalid, "{} is not a TOML value", quote(*change.value));
  }
  // The copy has no line number, which is how an override is told from a value in the file.
  table->insert_or_assign(change.key.back(), parsed->at("value"));
  return true;
}

std::vector<Setting> list_values(const toml::table& document, const std::string& file_name) {
  std::vector<Setting> settings;
  list_into(settings, {}, document, file_name);
  return settings;
}

Result<SettingKey> parse_setting_key(std::string_view text) {
  const auto document = parse_line(replace_all(text, ".*", ".'*'") + " = 0");
  const std::vector<Setting> found = document ? list_values(*document, "") : std::vector<Setting>{};
  if (found.size() != 1 || found.front().value != "0" ||
      text.find_first_of("=#\n") != std::string_view::npos) {
    return fail(Fault::invalid, "{} is not a key; write it like queues.short.max_time",
                quote(text));
  }
  return found.front().key;
}

std::string format_setting_key(const SettingKey& key) {
  const auto is_bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  std::vector<std::string> parts;
  std::ranges::transform(key, std::back_inserter(parts), [&](const std::string& name) {
    return !name.empty() && std::ranges::all_of(name, is_bare) ? name : toml_text(name);
  });
  return join(parts, ".");
}

Result<Override> override_of(const std::string& key, const std::optional<std::string>& value) {
  DROVER_TRY(const SettingKey parts, parse_setting_key(key));
  // A value such as 01:30:00 is made text, since TOML would read it as a time of day.
  const bool is_text =
      value && (!is_toml_value(*value) ||
                (starts_with_digit(*value) && value->find_first_of(":-") != std::string::npos));
  return Override{parts, is_text ? toml_text(*value) : value};
}

bool key_is_under(const SettingKey& key, const SettingKey& above) {
  return std::ranges::mismatch(above, key).in1 == above.end();
}

bool is_toml_value(std::string_view text) {
  return parse_line("value = " + std::string(text)).has_value();
}

std::string toml_text(std::string_view text) { return written(toml::value<std::string>(text)); }

std::string toml_list(const std::vector<std::string>& texts) {
  toml::array list;
  list.insert(list.end(), texts.begin(), texts.end());
  return written(list);
}

}  // namespace drover
