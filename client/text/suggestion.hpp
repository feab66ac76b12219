#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace drover::cli {

/// "; did you mean 'submit'?", or nothing if none of the `known` words is near. Dashes before a
/// word do not count in the comparison.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

}  // namespace drover::cli
