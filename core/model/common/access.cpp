#include "core/model/common/access.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"

namespace drover {
namespace {

constexpr std::array<std::string_view, value_of(HostRole::kCount)> kRoleNames = {
    "node", "login", "admin", "desktop", "user"};

}  // namespace

bool is_among(const Caller& caller, const People& people) {
  return std::ranges::any_of(people, [&](std::string_view entry) {
    return entry.starts_with('@') ? std::ranges::count(caller.groups, entry.substr(1)) > 0
                                  : entry == caller.user;
  });
}

Result<> check_authority(const Caller& caller, Authority needed, std::string_view action) {
  if (caller.authority < needed) {
    return fail(Fault::forbidden, "only {} may {}, and only from an admin host",
                needed == Authority::manager ? "a manager" : "an operator or manager", action);
  }
  return {};
}

std::string_view to_string(HostRole role) { return kRoleNames.at(value_of(role)); }

Result<HostRole> parse_host_role(std::string_view text) {
  const auto* found = std::ranges::find(kRoleNames, lowercase(text));
  if (found == kRoleNames.end()) {
    return fail(Fault::invalid, "{} is not a role; use node, desktop, login or admin", quote(text));
  }
  return static_cast<HostRole>(found - kRoleNames.begin());
}

std::vector<std::string> KeyList::server_addresses() const {
  std::vector<std::string> addresses;
  for (const HostKeys& host : hosts) {
    if (!host.server_address.empty()) {
      addresses.push_back(host.server_address);
    }
  }
  return addresses;
}

std::string fingerprint(std::string_view key) {
  constexpr size_t kCharacters = 8;
  const std::string_view start = key.substr(0, kCharacters);
  return fmt::format("{:02x}", fmt::join(std::vector<uint8_t>(start.begin(), start.end()), ""));
}

}  // namespace drover
