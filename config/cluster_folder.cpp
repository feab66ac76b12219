#include "config/cluster_folder.hpp"

#include "core/base/assert.hpp"

namespace drover {

std::string_view to_string(Daemon daemon) {
  switch (daemon) {
    case Daemon::server:
      return "server";
    case Daemon::door:
      return "door";
    case Daemon::agent:
      return "agent";
    case Daemon::web:
      return "web";
    case Daemon::gate:
      return "gate";
  }
  DROVER_UNREACHABLE();
}

std::string_view to_string(Port port) { return port == Port::door ? "door" : "agent"; }

os::Path ClusterFolder::pid_file(Daemon daemon) const {
  return path_ / fmt::format("{}.pid", to_string(daemon));
}

os::Path ClusterFolder::log_file(Daemon daemon) const {
  return path_ / fmt::format("{}.log", to_string(daemon));
}

}  // namespace drover
