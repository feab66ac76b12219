#include "transport/daemon.hpp"
#include "transport/door.hpp"

int main(int argc, char** argv) {
  using namespace drover;
  return run_daemon(Daemon::door, argc, argv, [](const ClusterFolder& folder, int stop) {
    return load_credentials(folder, Role::door).and_then([&](const Credentials& credentials) {
      return Door(folder, credentials).run(stop);
    });
  });
}
