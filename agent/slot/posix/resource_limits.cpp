#include "agent/slot/posix/resource_limits.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "os/files.hpp"
#include "os/posix/resource_limits.hpp"

namespace drover {
namespace {

/// Lets `change` alter the limit that is in force. A name that this release does not know is
/// ignored.
template <class Change>
bool update(const ProcessLimit& limit, Change change) {
  for (const auto& [name, resource] : os::kResourceLimits) {
    if (rlimit values{}; name == limit.name && ::getrlimit(resource, &values) == 0) {
      change(values, limit.value.value_or(RLIM_INFINITY));
      return ::setrlimit(resource, &values) == 0;
    }
  }
  return true;
}

void raise_hard(rlimit& values, rlim_t wanted) {
  values.rlim_max = std::max(values.rlim_max, wanted);
}

void set_soft(rlimit& values, rlim_t wanted) {
  values.rlim_cur = std::min(values.rlim_max, wanted);
}

void set_both(rlimit& values, rlim_t wanted) {
  values.rlim_cur = values.rlim_max = std::min(values.rlim_max, wanted);
}

}  // namespace

Result<> raise_hard_limits(const std::vector<ProcessLimit>& of_host) {
  for (const ProcessLimit& limit : of_host) {
    if (!update(limit, raise_hard)) {
      return fail(Fault::forbidden,
                  "{}; lower it in host.toml, or start the agent with a higher hard limit",
                  os::failure("raise the limit", limit.name).value().message);
    }
  }
  return {};
}

bool apply_process_limits(const std::vector<ProcessLimit>& carried,
                          const std::vector<ProcessLimit>& of_host) {
  return std::ranges::all_of(carried, [](const auto& limit) { return update(limit, set_soft); }) &&
         std::ranges::all_of(of_host, [](const auto& limit) { return update(limit, set_both); });
}

}  // namespace drover
