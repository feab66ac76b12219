// drover-web serves the dashboard, the API and the metrics. It is a separate process from the
// server, so that no request can take memory or threads from scheduling, and so that it can report
// when the server is down.

#include <poll.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <cstdlib>

#include "client/connection/local_host.hpp"
#include "client/submission/local_files.hpp"
#include "os/process.hpp"
#include "transport/daemon/daemon.hpp"
#include "web/server/web_service.hpp"

namespace drover::frontend::web {
namespace {

constexpr int kSweepIntervalMs = 5000;
constexpr int kNiceness = 5;

Result<> run_web(const ClusterFolder& folder, int stop) {
  DROVER_TRY(const std::optional<WebSettings> settings, load_web_settings(folder));
  if (!settings) {
    spdlog::info("drover.toml has no web, so there is nothing to serve");
    return {};
  }
  std::ignore = ::nice(kNiceness);
  // The client library finds this host's settings through DROVER_DIR.
  ::setenv("DROVER_DIR", folder.path().c_str(), 1);
  // A personal cluster's only user owns this process, so nothing that it sees is a secret.
  if (local_host_settings().is_shared()) {
    forbid_inspecting_files();
  }
  DROVER_TRY(const WebService service,
             WebService::load(folder, os::sibling_program("dashboard"), *settings));
  DROVER_TRY(HttpServer server,
             HttpServer::start(
                 *settings,
                 {[&](const HttpRequest& request) { return service.check_before_body(request); },
                  [&](const HttpRequest& request) { return service.serve(request); }}));
  DROVER_CHECK(os::replace_file(folder.web_ready(), std::to_string(::getpid())));
  spdlog::info("serving {}", settings->url);
  for (pollfd stopping{stop, POLLIN, 0}; ::poll(&stopping, 1, kSweepIntervalMs) <= 0;) {
    server.drop_slow_clients();
  }
  return {};
}

}  // namespace
}  // namespace drover::frontend::web

int main(int argc, char** argv) {
  return drover::run_daemon(drover::Daemon::web, argc, argv, drover::frontend::web::run_web);
}
