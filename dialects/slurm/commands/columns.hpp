#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

// The --format of squeue and sinfo, and their --Format.

namespace drover::cli::slurm {

struct Column {
  std::string field;  ///< A letter, or a name in lower case. Empty for text that starts the line.
  size_t width = 0;   ///< Zero: as wide as each value.
  bool is_right = false;
  bool fits_values = false;  ///< Its width is to be that of the longest.
  std::string suffix;

  [[nodiscard]] std::string cell(std::string_view text) const;
};

/// "%.18i %t".
Result<std::vector<Column>> parse_letter_format(std::string_view format);
/// "JobID:.10,Name".
Result<std::vector<Column>> parse_name_format(std::string_view format);

}  // namespace drover::cli::slurm
