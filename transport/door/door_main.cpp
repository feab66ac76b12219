#include "os/heap.hpp"
#include "transport/daemon/daemon.hpp"
#include "transport/door/door.hpp"

namespace drover {
namespace {

Result<> run_door(const ClusterFolder& folder, int stop) {
  os::reuse_freed_memory();  // Each piece of a staged file would otherwise get fresh pages.
  DROVER_TRY(HostSettings host, load_host_settings(folder));
  DROVER_TRY(PrivilegedProcess privileged, PrivilegedProcess::start(folder, host));
  DROVER_TRY(const ConnectionKeys connection_keys, load_connection_keys(folder, Port::door));
  return Door(folder, std::move(host), connection_keys, std::move(privileged)).run(stop);
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  return drover::run_daemon(drover::Daemon::door, argc, argv, drover::run_door);
}
