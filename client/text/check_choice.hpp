#pragma once

#include <string_view>

#include "core/base/error.hpp"

namespace drover::frontend {

/// Refuses a value that is not one of the words in `blank_separated`, and lists them.
Result<> check_choice(std::string_view value, std::string_view blank_separated);

}  // namespace drover::frontend
