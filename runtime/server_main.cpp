
#include "runtime/server.hpp"
#include "transport/daemon/daemon.hpp"

int main(int argc, char** argv) {
  using namespace drover;
  return run_daemon(Daemon::server, argc, argv,
                    [](const ClusterFolder& folder, int stop) { return run_server(folder, stop); });
}
