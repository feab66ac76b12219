#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

namespace drover::frontend {

/// Turns what a user wrote for a sweep into a template. A name in braces is a column, in any letter
/// case, or else one of the usual placeholders; any other name is refused. "{{name}}" stands for
/// "{name}". All other braces are text, and so is "${name}", which is for a shell.
Result<std::string> template_with_columns(std::string_view text,
                                          std::span<const std::string> columns);

/// Marks a column at the start of a path, so that an absolute value is taken as it is.
std::string with_column_as_start(std::string path);

}  // namespace drover::frontend
