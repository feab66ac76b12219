#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace drover::frontend::condor {

/// Writes text as a node's property would have it: in lower case, with _ for any odd character.
std::string property_value(std::string_view text);

/// Returns shell patterns that together match the same property values as a regular expression
/// does. It refuses an expression that has no such patterns.
Result<std::vector<std::string>> patterns_of_regex(std::string_view regex);

}  // namespace drover::frontend::condor
