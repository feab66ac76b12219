#include "client/sweeps/column_templates.hpp"

#include <algorithm>
#include <cctype>

#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "core/model/job/sweep.hpp"

namespace drover::frontend {
namespace {

/// If the text starts with a name in braces, returns that name.
std::optional<std::string_view> name_in_braces(std::string_view text) {
  const auto [name, rest] = cut(text.substr(std::min<size_t>(text.size(), 1)), '}');
  const auto is_letter = [](unsigned char c) {
    return std::isalpha(c) != 0 || c >= 0x80 || c == '_';
  };
  const auto is_part = [&](unsigned char c) {
    return is_letter(c) || std::isdigit(c) != 0 ||
           std::string_view(" -.:").find(static_cast<char>(c)) != std::string_view::npos;
  };
  // A shell's {a..z} and an awk program's { print } are no names.
  const bool is_name = text.starts_with('{') && rest && std::ranges::all_of(name, is_part) &&
                       std::ranges::any_of(name, is_letter) && trim(name) == name &&
                       name.find("..") == std::string_view::npos;
  return is_name ? std::optional(name) : std::nullopt;
}

Result<std::string> placeholder_for(std::string_view name, std::span<const std::string> columns) {
  const bool has_colon = name.find(':') != std::string_view::npos;
  if (const std::string column = column_name(name); std::ranges::count(columns, column) > 0) {
    return fmt::format("{{={}}}", column);
  }
  std::string written = fmt::format("{{{}}}", name);
  if (validate_template(written)) {
    return written;
  }
  if (has_colon && std::ranges::count(columns, column_name(cut(name, ':').first)) == 0) {
    return literal_template(written);
  }
  return fail(Fault::invalid,
              "there is no column {}; the table has {}. Write {{{}}} for the text itself",
              quote(name), printable(join({columns.begin(), columns.end()}, ", ")), written);
}

}  // namespace

Result<std::string> template_with_columns(std::string_view text,
                                          std::span<const std::string> columns) {
  std::string pattern;
  for (size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
    pattern += text.substr(0, open);
    text.remove_prefix(open);
    if (const auto name = name_in_braces(text.substr(1));
        name && text.substr(name->size() + 2).starts_with("}}")) {
      pattern += literal_template(text.substr(1, name->size() + 2));
      text.remove_prefix(name->size() + 4);
    } else if (const auto own = pattern.ends_with('$') ? std::nullopt : name_in_braces(text)) {
      DROVER_TRY(const std::string placeholder, placeholder_for(*own, columns));
      pattern += placeholder;
      text.remove_prefix(own->size() + 2);
    } else {
      pattern += "{{";
      text.remove_prefix(1);
    }
  }
  return pattern.append(text);
}

std::string with_column_as_start(std::string path) {
  if (path.starts_with("{=")) {
    path[1] = '@';
  }
  return path;
}

}  // namespace drover::frontend
