#pragma once

#include <sys/resource.h>

#include <array>
#include <string_view>
#include <utility>

namespace drover::os {

using Resource = decltype(RLIMIT_CPU);

/// The resource limits that a job can set, under the names that ProcessLimit uses.
inline constexpr auto kResourceLimits = std::to_array<std::pair<std::string_view, Resource>>({
    {"as", RLIMIT_AS},
    {"core", RLIMIT_CORE},
    {"cpu", RLIMIT_CPU},
    {"data", RLIMIT_DATA},
    {"fsize", RLIMIT_FSIZE},
    {"memlock", RLIMIT_MEMLOCK},
    {"nofile", RLIMIT_NOFILE},
    {"nproc", RLIMIT_NPROC},
    {"rss", RLIMIT_RSS},
    {"stack", RLIMIT_STACK},
});

}  // namespace drover::os
