#include "cli/own_limits.hpp"

#include <sys/resource.h>

#include <optional>
#include <utility>

namespace drover::cli {

std::vector<ProcessLimit> own_limits() {
  std::vector<ProcessLimit> limits;
  for (const auto& [name, resource] : {std::pair("as", RLIMIT_AS),
                                       {"core", RLIMIT_CORE},
                                       {"cpu", RLIMIT_CPU},
                                       {"data", RLIMIT_DATA},
                                       {"fsize", RLIMIT_FSIZE},
                                       {"memlock", RLIMIT_MEMLOCK},
                                       {"nofile", RLIMIT_NOFILE},
                                       {"nproc", RLIMIT_NPROC},
                                       {"rss", RLIMIT_RSS},
                                       {"stack", RLIMIT_STACK}}) {
    if (rlimit limit{}; ::getrlimit(resource, &limit) == 0) {
      limits.push_back(
          {name, limit.rlim_cur == RLIM_INFINITY ? std::nullopt : std::optional(limit.rlim_cur)});
    }
  }
  return limits;
}

}  // namespace drover::cli
