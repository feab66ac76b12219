#include "transport/daemon/daemon.hpp"

#include <CLI/CLI.hpp>
#include <spdlog/spdlog.h>

#include "os/process.hpp"
#include "transport/daemon/log_file.hpp"

namespace drover {
namespace {

Result<> serve(Daemon daemon, const os::Path& path, const DaemonBody& body) {
  const os::Fd stop = os::become_daemon();
  const SighupHandler sighup_handler;
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::create(path));
  DROVER_TRY(const os::PidFile lock, os::PidFile::acquire(folder.pid_file(daemon)));
  if (const std::optional<LogOpener> opener = opener_of_own_log(folder.log_file(daemon))) {
    open_logs_with(*opener);
  }
  DROVER_CHECK(body(folder, stop.get()));
  // The pid file is removed only on a clean stop. One that remains tells clients that the daemon
  // crashed, and so that a restart may be coming.
  std::error_code ignored;  // A door that has given up root cannot remove it.
  std::filesystem::remove(folder.pid_file(daemon), ignored);
  spdlog::info("stopped");
  return {};
}

}  // namespace

int run_daemon(Daemon daemon, int argc, char** argv, const DaemonBody& body) try {
  start_logging();

  CLI::App app(fmt::format("Runs Drover's {} in the foreground. 'drover up' starts it for you.",
                           to_string(daemon)));
  std::string path = ClusterFolder::default_path();
  app.add_option("--dir", path, "The cluster's folder (default: DROVER_DIR)");
  app.set_version_flag("--version", DROVER_VERSION);
  CLI11_PARSE(app, argc, argv);

  const Result<> served = serve(daemon, std::filesystem::absolute(path), body);
  if (!served) {
    spdlog::error("{}", served.error().message);
  }
  return served ? 0 : 1;
} catch (const std::exception& error) {
  spdlog::error("{}", error.what());
  return 1;
}

}  // namespace drover
