#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

// Parses the columns that squeue and sinfo are given with --format or --Format.

namespace drover::frontend::slurm {

/// What becomes of a value that is wider than its column. Only a column that is aligned to the
/// right can show more than its width.
enum class Overflow : uint8_t {
  cut,
  keep_star,  ///< It is cut, but a star at its end stays.
  show,
  show_nodes  ///< It is shown, as the title is, unless it is a reason in parentheses.
};

struct Column {
  /// A letter, or a name in lower case. It is empty in a column that has only its suffix.
  std::string field;
  size_t width = 0;  ///< Zero means that values are neither padded nor cut.
  bool is_right = false;
  bool fits_values = false;  ///< The width is to grow to that of the longest value.
  Overflow overflow = Overflow::cut;
  std::string suffix;

  /// Appends the text, padded or cut to the width, and then the suffix.
  void append(std::string& line, std::string_view text) const;
};

/// Reads --format, as in "%.18i %t".
Result<std::vector<Column>> parse_letter_format(std::string_view format);
/// Reads --Format, as in "JobID:.10,Name".
Result<std::vector<Column>> parse_name_format(std::string_view format);

}  // namespace drover::frontend::slurm
