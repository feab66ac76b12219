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

bool ClusterFolder::is_replicated() const {
  return os::facts_of(etcd_settings(), true).has_value();
}

bool ClusterFolder::has_stale_host_config() const {
  std::error_code ignored;
  return std::filesystem::last_write_time(host_config().native(), ignored) >
         std::filesystem::last_write_time(pid_file(Daemon::agent).native(), ignored);
}

void ClusterFolder::note_config_in_force(Daemon daemon) const {
  std::error_code ignored;
  std::filesystem::last_write_time(pid_file(daemon).native(),
                                   std::filesystem::file_time_type::clock::now(), ignored);
}

os::Path ClusterFolder::log_file(Daemon daemon) const {
  return path_ / fmt::format("{}.log", to_string(daemon));
}

}  // namespace drover
