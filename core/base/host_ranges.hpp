#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

// Lists with ranges in brackets, such as "n[01-03,7],x".
namespace drover {

/// The most items that such a list may expand to.
inline constexpr size_t kMostListed = 100'000;

/// Splits a list at the commas and blanks that are not inside brackets.
std::vector<std::string_view> split_outside_brackets(std::string_view list);
Result<std::vector<std::string>> expand_hosts(std::string_view list);

/// Returns text such as "n[01-03,7],x". The hosts keep their order.
std::string compress_hosts(const std::vector<std::string>& hosts);

/// Returns a count for each host as text such as "2(x3),1".
std::string compress_counts(const std::vector<uint32_t>& counts);

}  // namespace drover
