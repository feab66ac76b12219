#include "core/base/host_ranges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "core/base/limits.hpp"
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

Result<> expand_into(std::vector<std::string>& hosts, const std::string& start,
                     std::string_view pattern) {
  const auto [plain, opened] = cut(pattern, '[');
  const auto [ranges, rest] = cut(opened.value_or(""), ']');
  if (hosts.size() == kMostListed || start.size() > limits::kName.count || (opened && !rest)) {
    return fail(Fault::invalid, "it is not a list of up to {} hosts; write it like n[01-04,7],x",
                kMostListed);
  }
  if (!opened) {
    hosts.push_back(start + std::string(plain));
    return {};
  }
  for (const std::string_view range : split(ranges, ',')) {
    const auto [from, to] = cut(range, '-');
    const auto first = parse_integer<uint32_t>(from);
    const auto last = parse_integer<uint32_t>(to.value_or(from));
    if (!first || !last || *last < *first) {
      return fail(Fault::invalid, "{} is not a range of hosts; write it like 01-04", quote(range));
    }
    for (uint64_t number = *first; number <= *last; ++number) {
      DROVER_CHECK(
          expand_into(hosts, fmt::format("{}{}{:0{}}", start, plain, number, from.size()), *rest));
    }
  }
  return {};
}

}  // namespace

std::vector<std::string_view> split_outside_brackets(std::string_view list) {
  std::vector<std::string_view> items;
  size_t start = 0;
  bool is_inside = false;
  for (size_t i = 0; i <= list.size(); ++i) {
    if (i == list.size() || (!is_inside && (list[i] == ',' || list[i] == ' '))) {
      items.push_back(list.substr(start, i - start));
      start = i + 1;
    } else if (list[i] == '[' || list[i] == ']') {
      is_inside = list[i] == '[';
    }
  }
  std::erase(items, "");
  return items;
}

Result<std::vector<std::string>> expand_hosts(std::string_view list) {
  std::vector<std::string> hosts;
  for (const std::string_view pattern : split_outside_brackets(list)) {
    DROVER_CHECK(std::ranges::count(pattern, '[') > 8
                     ? fail(Fault::unsupported, "a host with more than 8 ranges is not supported")
                     : expand_into(hosts, "", pattern));
  }
  return hosts;
}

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
