#include "client/submission/process_limits.hpp"

#include <sys/resource.h>

#include <optional>
#include <string>

#include "os/posix/resource_limits.hpp"

namespace drover::frontend {

std::vector<ProcessLimit> current_process_limits() {
  std::vector<ProcessLimit> limits;
  for (const auto& [name, resource] : os::kResourceLimits) {
    if (rlimit limit{}; ::getrlimit(resource, &limit) == 0) {
      limits.push_back({std::string(name), limit.rlim_cur == RLIM_INFINITY
                                               ? std::nullopt
                                               : std::optional(limit.rlim_cur)});
    }
  }
  return limits;
}

}  // namespace drover::frontend
