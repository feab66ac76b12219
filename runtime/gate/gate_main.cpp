#include <spdlog/spdlog.h>
#include <unistd.h>

#include "config/server/config.hpp"
#include "os/process.hpp"
#include "runtime/gate/gate.hpp"
#include "transport/daemon/daemon.hpp"

namespace drover {
namespace {

Result<> run_gate(const ClusterFolder& folder, int stop) {
  DROVER_TRY(const ServerConfig config, load_config(folder.server_config()));
  if (!config.listen) {
    return fail(Fault::unsupported, "a personal cluster has no gate");
  }
  DROVER_TRY(KeyPair key, load_server_key(folder));
  DROVER_TRY(const HostSettings host, load_host_settings(folder));
  Gate gate(folder, host.own_address(config.listen).value(), std::move(key));
  DROVER_TRY(const Gate::Ending ending, gate.run(stop));
  if (ending == Gate::Ending::stopped) {
    return {};
  }
  // ZeroMQ never frees a message whose last frame does not arrive, so only a new process gets the
  // memory back.
  spdlog::warn("{}, so the gate starts afresh", ending == Gate::Ending::flooded
                                                    ? "guests have sent more than it can hold"
                                                    : "the server has a new key");
  const std::vector<std::string> command = {os::sibling_program("drover-gate"), "--dir",
                                            folder.path()};
  ::execv(command.front().c_str(), os::c_strings(command).data());
  return os::failure("start", command.front());
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  return drover::run_daemon(drover::Daemon::gate, argc, argv, drover::run_gate);
}
