// The checks of this host's own files and processes.

#include <sys/resource.h>
#include <unistd.h>

#include "cli/doctor/checks.hpp"
#include "client/connection/posix/daemons.hpp"
#include "config/server/config.hpp"
#include "config/web_settings.hpp"
#include "core/base/text.hpp"
#include "transport/curve_keys.hpp"

namespace drover::frontend::doctor {
namespace {

namespace fs = std::filesystem;

bool is_readable(const os::Path& path) { return ::access(path.c_str(), R_OK) == 0; }

void check_configuration(const ClusterFolder& folder, Findings& findings) {
  const bool has_server_file = is_readable(folder.server_config());
  if (const auto host = load_host_settings(folder); !host) {
    findings.problem("configuration", host.error().message,
                     "Correct it, or no daemon here can start again");
  }
  if (const auto server = load_config(folder.server_config()); has_server_file && !server) {
    findings.problem("configuration", server.error().message,
                     "Correct it, or the server cannot start again");
  }
  findings.otherwise("configuration", has_server_file ? "host.toml and drover.toml are valid"
                                                      : "host.toml is valid");
}

/// Checks the scripts and certificates that the configuration names. The result holds only if this
/// runs under the daemons' own account.
void check_named_files(const ClusterFolder& folder, Findings& findings) {
  const auto check = [&](const std::optional<std::string>& path, int access, Daemon user) {
    if (path && ::access(path->c_str(), access) != 0) {
      findings.problem("files", os::failure(access == X_OK ? "run" : "read", *path).value().message,
                       fmt::format("Mend that, or drover-{} cannot start again", to_string(user)));
    }
  };
  const HostSettings host = load_host_settings(folder).value_or(HostSettings{});
  for (const auto& script : {host.rules.prologue, host.rules.epilogue, host.rules.checkpoint,
                             host.rules.restart, host.health_check}) {
    check(script, X_OK, Daemon::agent);
  }
  if (const auto web = load_web_settings(folder).value_or(std::nullopt); web && web->tls) {
    check(web->tls->certificate, R_OK, Daemon::web);
    check(web->tls->key, R_OK, Daemon::web);
  }
}

void check_keys(const ClusterFolder& folder, Findings& findings) {
  constexpr std::string_view kRejoin =
      "Bring it back from a backup, or revoke this host and join it again";
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(folder.keys(), error)) {
    if ((file.status().permissions() & (fs::perms::group_all | fs::perms::others_all)) !=
        fs::perms::none) {
      findings.problem("keys", file.path().string() + " is open to other users",
                       "Run chmod 600 on it, and then 'drover keys rotate'");
    }
  }
  const Result<KeyPair> server = load_server_key(folder);
  if (has_server_key(folder)) {
    if (const auto listed = server.and_then([&](const KeyPair&) { return load_key_list(folder); });
        !listed) {
      findings.problem("keys", listed.error().message, "Bring it back from a backup");
    }
  }
  for (const Port port : {Port::door, Port::agent}) {
    if (port == Port::agent && !fs::exists(connection_keys_file(folder, port))) {
      continue;
    }
    if (const Result<ConnectionKeys> connection_keys = load_connection_keys(folder, port);
        !connection_keys) {
      findings.problem("keys", connection_keys.error().message, std::string(kRejoin));
    } else if (server && connection_keys->server_key != server->public_key) {
      findings.problem("keys",
                       fmt::format("the {} knows the server by an old key", to_string(port)),
                       "Run 'drover keys trust " + key_to_word(server->public_key) + "'");
    }
  }
  findings.otherwise("keys", "whole, and private");
}

void check_open_files(pid_t server, size_t nodes, Findings& findings) {
  // Each node has two connections, and the store keeps its table files open.
  const size_t needed = (2 * nodes) + 1000;
  rlimit files{};
  if (::prlimit(server, RLIMIT_NOFILE, nullptr, &files) != 0) {
    return;
  }
  if (files.rlim_cur < needed) {
    findings.problem(
        "limits",
        fmt::format("the server may open {} files, and needs about {}", files.rlim_cur, needed),
        "Raise the hard limit (ulimit -Hn, or LimitNOFILE), and start it again");
  } else {
    findings.ok("limits", fmt::format("the server may open {} files", files.rlim_cur));
  }
}

void check_daemons(const ClusterFolder& folder, size_t nodes, Findings& findings) {
  std::vector<Daemon> daemons = daemons_of(folder);
  if (load_web_settings(folder).value_or(std::nullopt)) {
    daemons.push_back(Daemon::web);
  }
  if (has_server_key(folder) && load_host_settings(folder).value_or(HostSettings{}).is_shared()) {
    daemons.push_back(Daemon::gate);
  }
  std::vector<std::string> running;
  for (const Daemon daemon : daemons) {
    const std::string program = fmt::format("drover-{}", to_string(daemon));
    const std::optional<pid_t> pid = os::PidFile::holder(folder.pid_file(daemon));
    std::error_code ignored;
    if (!pid) {
      constexpr off_t kLastLines = 4096;
      const auto logged = static_cast<off_t>(fs::file_size(folder.log_file(daemon), ignored));
      findings.problem(
          "daemons",
          fmt::format("{} is not running: {}", program,
                      last_logged_error(folder, daemon, std::max<off_t>(logged - kLastLines, 0))),
          fmt::format("Mend any cause that it gives; then run 'drover up' or, with systemd, "
                      "'systemctl restart {}'",
                      program));
      continue;
    }
    running.push_back(program);
    if (fs::read_symlink(fmt::format("/proc/{}/exe", *pid), ignored)
            .native()
            .ends_with(" (deleted)")) {
      findings.warning("versions", program + " has been replaced since it started",
                       "Restart it; running jobs go on");
    }
    if (daemon == Daemon::server) {
      check_open_files(*pid, nodes, findings);
    }
  }
  findings.otherwise("daemons", join(running, ", ") + " running");
}

void check_disk(const os::Path& path, Findings& findings) {
  std::error_code error;
  const fs::space_info disk = fs::space(path, error);
  if (error) {
    findings.problem("disk", os::failure("measure", path.native(), error.value()).value().message,
                     "Make that folder, or name another as tmpdir in host.toml");
    return;
  }
  const std::string text =
      fmt::format("{} has {} free", path.string(), format_size({disk.available}));
  disk.available < std::min<uint64_t>(mebibytes(1024).count, disk.capacity / 10)
      ? findings.warning("disk", text, "Make room there")
      : findings.ok("disk", text);
}

}  // namespace

void check_host(const ClusterFolder& folder, size_t nodes, Findings& findings) {
  check_configuration(folder, findings);
  check_disk(folder.path(), findings);
  if (!is_readable(folder.keys()) && errno == EACCES) {
    findings.ok("host",
                "its keys and daemons were not looked at; that takes root, or the folder's owner");
    return;
  }
  if (const auto host = load_host_settings(folder);
      host && daemons_of(folder).back() == Daemon::agent) {
    check_disk(host->rules.scratch, findings);
  }
  check_named_files(folder, findings);
  check_keys(folder, findings);
  check_daemons(folder, nodes, findings);
  if (const std::optional<std::string> problem = standby_problem(folder)) {
    findings.problem("standby", *problem, "See \"Faults\" on the manual's page about failover");
  }
}

}  // namespace drover::frontend::doctor
