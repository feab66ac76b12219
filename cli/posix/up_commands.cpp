#include "cli/commands.hpp"
#include "client/connection/local_host.hpp"
#include "client/json/json_output.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {

Exit print_up(const ClusterUp& cluster, Format format) {
  const std::string folder = cluster.folder.path();
  if (format == Format::json) {
    print(json::up(cluster.node, folder, cluster.was_started) + "\n");
  } else {
    print(fmt::format("{} in {} is {}up{}.\n",
                      cluster.host.is_shared() ? "Host " + cluster.host.name : "The cluster",
                      printable(folder), cluster.was_started ? "" : "already ",
                      cluster.node ? ", with " + to_string(cluster.node->capacity) : ""));
  }
  return Exit::success;
}

Result<Exit> up(const NodeSize& size, Format format) {
  DROVER_TRY(const ClusterUp cluster, bring_up(ClusterFolder::default_path(), size));
  return print_up(cluster, format);
}

Result<Exit> down(Format format) {
  DROVER_TRY(const ClusterDown cluster, bring_down(ClusterFolder::default_path()));
  if (format == Format::json) {
    print(json::down(cluster.was_running, cluster.jobs_still_running) + "\n");
    return Exit::success;
  }
  const std::string what =
      local_host_settings().is_shared() ? "Drover on " + local_host_settings().name : "The cluster";
  print(what + (cluster.was_running ? " is stopped.\n" : " was not running.\n"));
  if (cluster.jobs_still_running > 0) {
    const char* meanwhile =
        local_host_settings().is_shared() ? "run on while the lease lasts" : "run on";
    print(fmt::format("{} will {}; the next 'drover up' collects the results.\n",
                      counted(static_cast<uint64_t>(cluster.jobs_still_running), "job"),
                      local_host_settings().desktop ? "stay suspended" : meanwhile));
  }
  return Exit::success;
}

}  // namespace drover::frontend
