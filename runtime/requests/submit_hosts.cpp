#include "runtime/requests/submit_hosts.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <string>
#include <utility>
#include <vector>

#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "transport/curve_keys.hpp"

namespace drover {
namespace {

bool has_domain(std::string_view name) { return name.find('.') != std::string_view::npos; }
std::string_view without_domain(std::string_view name) { return cut(name, '.').first; }

bool fits(std::string_view name, std::string_view pattern) {
  return ::fnmatch(std::string(pattern).c_str(), std::string(name).c_str(), FNM_CASEFOLD) == 0;
}

Result<> check_pattern(const std::string& pattern, const std::filesystem::path& path) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-.*?[]!^").find(static_cast<char>(c)) != std::string_view::npos;
  };
  const bool is_address =
      has_domain(pattern) && starts_with_digit(pattern) &&
      std::ranges::none_of(pattern, [](unsigned char c) { return std::isalpha(c) != 0; });
  if (pattern.empty() || pattern.starts_with('-') || pattern.starts_with('.') || is_address ||
      !std::ranges::all_of(pattern, is_allowed)) {
    return fail(Fault::invalid,
                "{} is not a host's name or a pattern for one; use the names that 'drover keys' "
                "lists, with * ? and [] if you like",
                quote(pattern));
  }
  if (!has_domain(pattern) || !is_pattern(pattern)) {
    return {};
  }
  DROVER_TRY(const KeyList keys, ClusterFolder::open(path).and_then(load_key_list));
  if (std::ranges::none_of(keys.hosts, has_domain, &HostKeys::name)) {
    return fail(Fault::invalid,
                "{} cannot be judged, since no host has joined under a name with a domain; use the "
                "names that 'drover keys' lists, as in \"login*\", or have the hosts join with "
                "--name first",
                quote(pattern));
  }
  return {};
}

}  // namespace

bool fits_host_pattern(std::string_view host, std::string_view pattern) {
  if (!has_domain(pattern)) {
    return fits(host, pattern) || fits(without_domain(host), pattern);
  }
  return has_domain(host) || is_pattern(pattern) ? fits(host, pattern)
                                                 : fits(host, without_domain(pattern));
}

Result<> check_host_patterns(const SubmitHosts& running, const SubmitHosts& fresh,
                             const std::filesystem::path& folder) {
  for (const auto& [key, list] : {std::pair("hosts.submit", &SubmitHosts::submit),
                                  std::pair("hosts.allow", &SubmitHosts::allow)}) {
    for (const std::string& pattern : fresh.*list) {
      if (std::ranges::count(running.*list, pattern) > 0) {
        continue;
      }
      if (const Result<> checked = check_pattern(pattern, folder); !checked) {
        return fail_at(key, checked.error());
      }
    }
  }
  return {};
}

}  // namespace drover
