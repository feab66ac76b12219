#include <malloc.h>

#include "runtime/server.hpp"
#include "transport/daemon.hpp"

int main(int argc, char** argv) {
  using namespace drover;
  // Left alone, glibc raises these limits after a bulk submission, and then keeps what that took.
  ::mallopt(M_MMAP_THRESHOLD, static_cast<int>(mebibytes(4).count));
  ::mallopt(M_TRIM_THRESHOLD, static_cast<int>(mebibytes(8).count));
  return run_daemon(Daemon::server, argc, argv,
                    [](const ClusterFolder& folder, int stop) { return run_server(folder, stop); });
}
