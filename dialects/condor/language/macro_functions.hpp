#pragma once

#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "dialects/condor/language/macros.hpp"

// The functions that a submit file may use like macros, such as $ENV(HOME) and $Fn(file).
namespace drover::frontend::condor {

bool is_macro_function(std::string_view name);
/// `body` is the text between the parentheses.
Result<std::string> call_macro_function(std::string_view name, std::string_view body,
                                        Expander& expander);

/// Removes one pair of double quotes, if they surround the text.
std::string_view unquoted(std::string_view text);

}  // namespace drover::frontend::condor
