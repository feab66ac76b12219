#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/condor/classad/expression.hpp"

// The operators and functions of ClassAds that need the values of all their operands.
namespace drover::frontend::condor {

Value apply_operator(std::string_view sign, std::span<const Value> operands);
/// Returns nothing if there is no such function with that many arguments.
std::optional<Value> apply_function(std::string_view name, std::span<const Value> arguments);

/// Splits a list whose items are separated by commas or blanks.
std::vector<std::string> items_of(std::string_view list);
/// Returns a part of the text. A negative start or length counts from the end.
std::string substring(std::string_view text, int64_t start, std::optional<int64_t> length);

}  // namespace drover::frontend::condor
