#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace drover::frontend::condor {

/// Splits the value of `arguments` or `environment` into words. A value in double quotes is in
/// HTCondor's new syntax, and any other is in the old one.
Result<std::vector<std::string>> split_arguments(std::string_view text);

}  // namespace drover::frontend::condor
