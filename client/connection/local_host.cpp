#include "client/connection/local_host.hpp"

#include "os/host.hpp"

namespace drover::frontend {

const HostSettings& local_host_settings() {
  // A mistake in the file is for the daemons to report, and must not stop a user's commands.
  static const HostSettings kSettings =
      ClusterFolder::open(ClusterFolder::default_path())
          .and_then(load_host_settings)
          .value_or(HostSettings{.name = os::host_name(), .server_name = os::host_name()});
  return kSettings;
}

std::string cluster_user_name() {
  return local_host_settings().user ? *local_host_settings().user : os::own_account().name;
}

}  // namespace drover::frontend
