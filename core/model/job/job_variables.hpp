#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace drover {

/// The variables that a node gives each job, with the templates of their values.
inline constexpr auto kJobVariables = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"DROVER_JOB_ID", "{id}"},
    {"DROVER_JOB_NUMBER", "{job}"},
    {"DROVER_ARRAY_INDEX", "{index}"},
    {"DROVER_JOB_NAME", "{name}"},
    {"DROVER_QUEUE", "{queue}"},
    {"DROVER_ATTEMPT", "{attempt}"},
    {"DROVER_NODE", "{node}"},
    {"DROVER_NODES", "{nodes}"},
    {"DROVER_NODE_INDEX", "{node_index}"},
    {"DROVER_NODE_FILE", "{node_file}"},
    {"DROVER_CORES", "{cores}"},
    {"DROVER_TIME_LIMIT", "{time_limit}"},
    {"DROVER_SCRATCH", "{scratch}"},
    {"TMPDIR", "{scratch}"},
});

/// Whether this is one of the DROVER_ variables that a node gives each job.
inline bool is_own_variable(std::string_view name) {
  return name == "DROVER_CHECKPOINTS" || name == "DROVER_DIR" || name == "DROVER_MARK" ||
         name == "DROVER_STEP_SOCKET" || name.starts_with("DROVER_CONTAINER_") ||
         (name.starts_with("DROVER_") &&
          std::ranges::any_of(kJobVariables, [&](const auto& own) { return own.first == name; }));
}

}  // namespace drover
