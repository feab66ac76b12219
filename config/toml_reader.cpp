#include "config/toml_reader.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

#include "config/toml_values.hpp"
#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/node/node_record.hpp"

namespace drover {

struct TomlReader::Impl {
  const toml::node* find(std::string_view key) {
    if (std::ranges::count(known_keys, key) == 0) {
      known_keys.emplace_back(key);
    }
    return table->get(key);
  }

  /// Hands a table inside this one to `visit`, and takes over its first error. `name` is its dotted
  /// key, relative to this table.
  void visit_inner(std::string_view name, const toml::table* inner,
                   const std::function<void(TomlReader&)>& visit) {
    TomlReader reader(std::make_unique<Impl>(Impl{.table = {table, inner},
                                                  .file_name = file_name,
                                                  .prefix = fmt::format("{}{}.", prefix, name)}));
    visit(reader);
    if (const Result<> finished = reader.finish(); !finished) {
      first_error = first_error.value_or(finished.error());
    }
  }

  std::shared_ptr<const toml::table> table;
  std::string file_name;
  std::string prefix;
  std::vector<std::string> known_keys;
  std::optional<Error> first_error;
  toml::table* document = nullptr;  ///< Set only in the reader of the whole document.
};

TomlReader::TomlReader(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
TomlReader::TomlReader(TomlReader&& other) noexcept = default;
TomlReader::~TomlReader() = default;

Result<TomlReader> TomlReader::parse(std::string_view text, const std::string& file_name) {
  try {
    const auto document = std::make_shared<toml::table>(toml::parse(text));
    return TomlReader(std::make_unique<Impl>(
        Impl{.table = document, .file_name = file_name, .document = document.get()}));
  } catch (const toml::parse_error& error) {
    const size_t line = error.source().begin.line;
    const auto lines = split(text, '\n');
    const std::string_view written = trim(lines[std::clamp<size_t>(line, 1, lines.size()) - 1]);
    const bool is_bare =
        written.find('=') != std::string_view::npos && written.find('"') == std::string_view::npos;
    return fail(Fault::invalid, "{}:{}: {} is not valid TOML ({}){}", file_name, line,
                quote(written), printable(error.description()),
                is_bare ? R"(; text such as "90m" needs quotes)" : "");
  }
}

Result<bool> TomlReader::apply(const Override& change) {
  return apply_override(*impl_->document, change);
}

std::vector<Setting> TomlReader::list() const {
  return list_values(*impl_->table, impl_->file_name);
}

void TomlReader::reject(std::string_view key, const std::string& why) {
  const toml::node* value = impl_->table->get(key);
  const auto line = (value == nullptr ? impl_->table->source() : value->source()).begin.line;
  std::string name = impl_->prefix + std::string(key);
  if (key.empty() && !name.empty()) {
    name.pop_back();
  }
  const std::string place = line == 0 ? "" : fmt::format("{}:{}: ", impl_->file_name, line);
  impl_->first_error = impl_->first_error.value_or(
      Error{Fault::invalid, fmt::format("{}{}: {}", place, printable(name), why)});
}

void TomlReader::check(std::string_view key, const Result<>& checked) {
  if (!checked) {
    reject(key, checked.error().message);
  }
}

std::optional<std::string> TomlReader::text(std::string_view key) {
  const toml::node* value = impl_->find(key);
  if (value != nullptr && !value->is_string()) {
    reject(key, "expected text in quotes");
  }
  return value == nullptr ? std::nullopt : value->value_exact<std::string>();
}

std::optional<int64_t> TomlReader::integer(std::string_view key, int64_t least, int64_t most) {
  const toml::node* value = impl_->find(key);
  if (value == nullptr) {
    return std::nullopt;
  }
  const auto number = value->value_exact<int64_t>();
  if (!number || *number < least || *number > most) {
    reject(key, fmt::format("expected a whole number from {} to {}", least, most));
    return std::nullopt;
  }
  return number;
}

std::optional<double> TomlReader::number(std::string_view key, double least, double most) {
  const toml::node* value = impl_->find(key);
  const auto number =
      value != nullptr && value->is_number() ? value->value<double>() : std::nullopt;
  if (value != nullptr && (!number || std::isnan(*number) || *number < least || *number > most)) {
    reject(key, fmt::format("expected a number from {} to {}, without quotes", least, most));
    return std::nullopt;
  }
  return number;
}

std::optional<std::vector<std::string>> TomlReader::words(std::string_view key) {
  const auto word_of = [](const toml::node& one) {
    const auto number = one.value_exact<int64_t>();
    return number ? std::to_string(*number) : one.value_or(std::string());
  };
  const toml::node* value = impl_->find(key);
  if (value == nullptr || !value->is_array()) {
    return value == nullptr ? std::nullopt : std::optional(std::vector{word_of(*value)});
  }
  std::vector<std::string> words;
  std::ranges::transform(*value->as_array(), std::back_inserter(words), word_of);
  return words;
}

std::optional<Duration> TomlReader::duration(std::string_view key, Duration least) {
  const toml::node* value = impl_->find(key);
  if (value == nullptr) {
    return std::nullopt;
  }
  const auto seconds = value->value_exact<int64_t>();
  const auto written = seconds ? std::to_string(*seconds) : value->value_exact<std::string>();
  const Result<Duration> parsed =
      written
          ? parse_duration(*written)
          : fail(Fault::invalid, R"(expected a duration in quotes, such as "90m" or "1:30:00")");
  if (!parsed || *parsed < least) {
    reject(key, parsed ? "must be at least " + format_duration(least) : parsed.error().message);
    return std::nullopt;
  }
  return *parsed;
}

std::optional<Duration> TomlReader::duration_or_off(std::string_view key, Duration least,
                                                    std::optional<Duration> otherwise) {
  const toml::node* value = impl_->table->get(key);
  if (value != nullptr && lowercase(value->value_or(std::string())) == "off") {
    impl_->find(key);
    return std::nullopt;
  }
  const auto given = duration(key, least);
  return given ? given : otherwise;
}

std::optional<bool> TomlReader::flag(std::string_view key) {
  const toml::node* value = impl_->find(key);
  if (value != nullptr && !value->is_boolean()) {
    reject(key, "expected true or false, without quotes");
  }
  return value == nullptr ? std::nullopt : value->value_exact<bool>();
}

std::optional<std::vector<std::string>> TomlReader::texts(std::string_view key) {
  const toml::node* value = impl_->find(key);
  if (value == nullptr) {
    return std::nullopt;
  }
  const toml::array* list = value->as_array();
  if (list == nullptr || (!list->empty() && !list->is_homogeneous(toml::node_type::string))) {
    reject(key, R"(expected a list such as ["one", "two"])");
    return std::nullopt;
  }
  std::vector<std::string> texts;
  for (const toml::node& item : *list) {
    texts.push_back(item.value_or(std::string()));
  }
  return texts;
}

std::optional<std::vector<std::string>> TomlReader::plain_names(std::string_view key, size_t most) {
  return names(key, most, validate_plain_name);
}

std::optional<std::vector<std::string>> TomlReader::names(std::string_view key, size_t most,
                                                          Result<> (*validate)(std::string_view)) {
  auto names = texts(key);
  if (names && names->size() > most) {
    reject(key, fmt::format("there may be at most {}", most));
  }
  for (const std::string& name : names.value_or(std::vector<std::string>{})) {
    check(key, validate(name));
  }
  return names;
}

NamedAmounts TomlReader::named_amounts(std::string_view key) {
  const toml::node* value = impl_->find(key);
  NamedAmounts amounts;
  if (value == nullptr) {
    return amounts;
  }
  if (!value->is_table() || value->as_table()->size() > limits::kNodeTraits) {
    reject(key, fmt::format("expected a section [{}] with up to {} lines such as name = 4", key,
                            limits::kNodeTraits));
    return amounts;
  }
  impl_->visit_inner(key, value->as_table(), [&](TomlReader& inner) {
    for (const auto& [written, amount] : *value->as_table()) {
      const std::string name = lowercase(written.str());
      const auto count =
          amount.is_string()
              ? inner.size(written).value_or(Bytes{}).count
              : static_cast<uint64_t>(inner.integer(written, 1, limits::kAmount).value_or(0));
      if (const Result<> named = validate_plain_name(name); !named) {
        inner.reject(written, named.error().message);
      } else if (name == kCores || name == kMemory || name == kGpus || amounts.of(name) > 0 ||
                 std::ranges::count(impl_->known_keys, name) > 0) {
        inner.reject(
            written,
            fmt::format("that name is taken; if you meant the setting, put it above [{}]", key));
      }
      amounts.set(name, std::min(count, limits::kAmount));
    }
  });
  return amounts;
}

std::optional<Bytes> TomlReader::size(std::string_view key) {
  const toml::node* value = impl_->find(key);
  if (value == nullptr) {
    return std::nullopt;
  }
  const auto written = value->value_exact<std::string>();
  const Result<Bytes> parsed =
      written ? parse_size(*written)
              : fail(Fault::invalid, R"(expected a size in quotes, such as "512M" or "1.5G")");
  if (!parsed) {
    reject(key, parsed.error().message);
    return std::nullopt;
  }
  return *parsed;
}

void TomlReader::with_table(std::string_view key, const std::function<void(TomlReader&)>& visit) {
  const toml::node* value = impl_->find(key);
  if (value == nullptr) {
    return;
  }
  if (!value->is_table()) {
    reject(key, fmt::format("expected a section [{0}{1}], or {1} = {{ name = value }}",
                            impl_->prefix, key));
    return;
  }
  impl_->visit_inner(key, value->as_table(), visit);
}

void TomlReader::for_each_table(std::string_view key,
                                const std::function<void(const std::string&, TomlReader&)>& visit) {
  const toml::node* value = impl_->find(key);
  if (value == nullptr) {
    return;
  }
  const toml::table* group = value->as_table();
  if (group == nullptr || (!group->empty() && !group->is_homogeneous(toml::node_type::table))) {
    reject(key, fmt::format("expected sections such as [{}.NAME]", key));
    return;
  }
  std::vector<std::pair<std::string, const toml::table*>> tables;
  for (const auto& [name, table] : *group) {
    tables.emplace_back(name.str(), table.as_table());
  }
  std::ranges::sort(tables, {}, [](const auto& named) {
    const auto line = named.second->source().begin.line;
    // Tables from overrides have no line, and go last.
    return std::tuple(line == 0, line, named.first);
  });
  for (const auto& named : tables) {
    impl_->visit_inner(fmt::format("{}.{}", key, named.first), named.second,
                       [&](TomlReader& inner) { visit(named.first, inner); });
  }
}

void TomlReader::ignore_other_keys() {
  for (const auto& [key, value] : *impl_->table) {
    impl_->find(key.str());
  }
}

Result<> TomlReader::finish() {
  for (const auto& [key, value] : *impl_->table) {
    if (std::ranges::find(impl_->known_keys, key.str()) == impl_->known_keys.end()) {
      reject(key.str(), "unknown key; the keys here are " + join(impl_->known_keys, ", "));
    }
  }
  return impl_->first_error ? tl::unexpected(*impl_->first_error) : Result<>{};
}

std::string with_setting(std::string_view text, std::string_view key, std::string_view value) {
  std::vector<std::string> lines = {fmt::format("{} = {}", key, value)};
  bool is_in_section = false;
  for (const std::string_view line : split(without_bom(text), '\n')) {
    is_in_section = is_in_section || trim(line).starts_with('[');
    if (is_in_section || trim(cut(line, '=').first) != key) {
      lines.emplace_back(line);
    }
  }
  return join(lines, "\n");
}

}  // namespace drover
