#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace drover::frontend {

/// Returns the end of an error message, such as "; did you mean 'submit'?". It is empty if none of
/// the `known` words is similar. Dashes before a word are ignored in the comparison.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

}  // namespace drover::frontend
