#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/host_ranges.hpp"

// Lists with ranges in brackets, such as "n[01-03,7],x".
namespace drover::frontend {

/// The most items that such a list may expand to.
inline constexpr size_t kMostListed = 100'000;

/// Splits a list at the commas and blanks that are not inside brackets.
std::vector<std::string_view> split_outside_brackets(std::string_view list);

Result<std::vector<std::string>> expand_hosts(std::string_view list);

}  // namespace drover::frontend
