#include "config/node_rules_config.hpp"

#include <algorithm>
#include <chrono>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

/// The bounds of max_processes. The lower leaves room for a shell and Drover's helpers, and the
/// upper is the most that Linux allows.
constexpr int64_t kFewestProcesses = 16;
constexpr int64_t kMostProcesses = int64_t{1} << 22U;

bool is_runtime(const std::vector<std::string>& words) {
  const std::string all = join(words, " ");
  const bool is_ready_made =
      words.size() == 1 && all.starts_with('/') &&
      is_one_of(all.substr(all.rfind('/') + 1), "apptainer singularity podman");
  return is_ready_made || is_one_of(all, "apptainer podman off") ||
         (all.find("{image}") != std::string::npos && printable(all) == all &&
          all.size() <= limits::kPath.count);
}

}  // namespace

NodeRules read_node_rules(TomlReader& table) {
  NodeRules rules{
      .min_free_space = table.size("min_free_space"),
      .kept_per_user = table.size("kept_per_user"),
      .max_processes = table.integer("max_processes", kFewestProcesses, kMostProcesses),
      .max_scratch = table.size("max_scratch"),
      .max_scratch_per_core = table.size("max_scratch_per_core"),
      .health_interval = table.duration("health_interval", std::chrono::milliseconds(100)),
      .container_runtime = table.words("container_runtime")};
  if (rules.container_runtime && !is_runtime(*rules.container_runtime)) {
    table.reject(
        "container_runtime",
        R"(expected "apptainer", "podman", the full path of one, "off", or a command that has {image} in it)");
  }
  return rules;
}

}  // namespace drover
