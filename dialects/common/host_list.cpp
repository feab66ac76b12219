#include "dialects/common/host_list.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/common/options.hpp"

namespace drover::frontend {
namespace {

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
                     ? unsupported("a host with more than 8 ranges")
                     : expand_into(hosts, "", pattern));
  }
  return hosts;
}

}  // namespace drover::frontend
