#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace drover::frontend {

using RecordVisitor = std::function<Result<>(std::vector<std::string>& fields)>;

/// Calls `visit` with each record of the text that is not an empty line, until that fails.
Result<> read_csv(std::string_view text, char separator, const RecordVisitor& visit);

}  // namespace drover::frontend
