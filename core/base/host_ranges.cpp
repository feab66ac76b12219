#include "core/base/host_ranges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "core/base/text.hpp"

namespace drover {
namespace {

/// Splits a host's name into its stem and the digits at its end.
std::pair<std::string_view, std::string_view> split_number(std::string_view host) {
  const size_t end = host.find_last_not_of("0123456789") + 1;
  return {host.substr(0, end), host.substr(end)};
}

bool follows(std::string_view digits, std::string_view before) {
  const auto number = parse_integer<uint32_t>(before);
  return number && digits == fmt::format("{:0{}}", *number + 1, before.size());
}

}  // namespace

std::string compress_hosts(const std::vector<std::string>& hosts) {
  std::vector<std::string> groups;
  for (auto first = hosts.begin(); first != hosts.end();) {
    const std::string_view stem = split_number(*first).first;
    const auto last = std::find_if(first + 1, hosts.end(), [&](const std::string& host) {
      return split_number(host).first != stem || stem == host || stem == *first;
    });
    std::string ranges;
    for (auto host = first; host != last; ++host) {
      const std::string_view digits = split_number(*host).second;
      const bool goes_on = host != first && follows(digits, split_number(*(host - 1)).second);
      if (!goes_on || host + 1 == last || !follows(split_number(*(host + 1)).second, digits)) {
        ranges.append(goes_on ? "-" : ",").append(digits);
      }
    }
    groups.push_back(last - first == 1 ? *first : fmt::format("{}[{}]", stem, ranges.substr(1)));
    first = last;
  }
  return join(groups, ",");
}

std::string compress_counts(const std::vector<uint32_t>& counts) {
  std::vector<std::string> runs;
  for (auto first = counts.begin(); first != counts.end();) {
    const auto last =
        std::find_if(first, counts.end(), [&](uint32_t count) { return count != *first; });
    runs.push_back(last - first == 1 ? std::to_string(*first)
                                     : fmt::format("{}(x{})", *first, last - first));
    first = last;
  }
  return join(runs, ",");
}

}  // namespace drover
