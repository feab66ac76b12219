#include "dialects/slurm/commands/listing/columns.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace drover::frontend::slurm {
namespace {

/// Reads a column's alignment and width, as in ".10" or "#", and returns the text after them.
std::string_view read_width(std::string_view text, Column& column) {
  column.is_right = text.starts_with('.');
  text.remove_prefix(column.is_right ? 1 : 0);
  column.fits_values = text.starts_with('#');
  text.remove_prefix(column.fits_values ? 1 : 0);
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  column.width = parse_integer<uint16_t>(text.substr(0, digits)).value_or(0);
  return text.substr(digits);
}

}  // namespace

void Column::append(std::string& line, std::string_view text) const {
  const bool is_ascii =
      std::ranges::all_of(text, [](char byte) { return static_cast<signed char>(byte) >= 0; });
  const bool is_too_wide = text.size() > width;
  const bool may_overflow =
      overflow == Overflow::show || (overflow == Overflow::show_nodes && !text.starts_with('('));
  if (width == 0 || (is_too_wide && is_right && may_overflow)) {
    line += text;
  } else if (is_too_wide && overflow == Overflow::keep_star && text.ends_with('*')) {
    line.append(text.substr(0, width - 1)) += '*';
  } else if (is_ascii) {
    const size_t padding = width - std::min(width, text.size());
    line.append(is_right ? padding : 0, ' ').append(text.substr(0, width));
    line.append(is_right ? 0 : padding, ' ');
  } else {
    line += is_right ? fmt::format("{:>{}.{}}", text, width, width)
                     : fmt::format("{:<{}.{}}", text, width, width);
  }
  line += suffix;
}

Result<std::vector<Column>> parse_letter_format(std::string_view format) {
  std::vector<Column> columns(1);
  for (std::string_view rest = format;;) {
    const auto [text, after] = cut(rest, '%');
    columns.back().suffix += text;
    if (!after) {
      return columns;
    }
    rest = *after;
    if (rest.starts_with('%')) {
      columns.back().suffix += '%';
    } else {
      rest = read_width(rest, columns.emplace_back());
      if (rest.empty()) {
        return fail(Fault::invalid, "a % in {} names no field", quote(format));
      }
      columns.back().field = rest.front();
    }
    rest.remove_prefix(1);
  }
}

Result<std::vector<Column>> parse_name_format(std::string_view format) {
  constexpr size_t kUsualWidth = 20;
  std::vector<Column> columns;
  for (const std::string_view item : split(format, ',')) {
    if (item.empty()) {
      continue;
    }
    const auto [name, width] = cut(item, ':');
    if (name.size() < 2) {
      return fail(Fault::invalid, "{} is not the name of a field", quote(name));
    }
    Column& column = columns.emplace_back(Column{lowercase(name), kUsualWidth});
    column.suffix = width ? read_width(*width, column) : "";
  }
  return columns;
}

}  // namespace drover::frontend::slurm
