#include "dialects/slurm/commands/listing/columns.hpp"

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

std::string Column::cell(std::string_view text) const {
  if (width == 0) {
    return std::string(text) + suffix;
  }
  return (is_right ? fmt::format("{:>{}.{}}", text, width, width)
                   : fmt::format("{:<{}.{}}", text, width, width)) +
         suffix;
}

Result<std::vector<Column>> parse_letter_format(std::string_view format) {
  std::vector<Column> columns;
  for (const std::string_view part : split(format, '%')) {
    Column& column = columns.emplace_back();
    const std::string_view rest = columns.size() == 1 ? part : read_width(part, column);
    if (columns.size() > 1 && rest.empty()) {
      return fail(Fault::invalid, "a % in {} names no field", quote(format));
    }
    column.field = rest.substr(0, columns.size() == 1 ? 0 : 1);
    column.suffix = rest.substr(column.field.size());
  }
  return columns;
}

Result<std::vector<Column>> parse_name_format(std::string_view format) {
  constexpr size_t kUsualWidth = 20;
  std::vector<Column> columns;
  for (const std::string_view item : split(format, ',')) {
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
