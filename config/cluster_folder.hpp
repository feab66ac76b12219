#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "os/files.hpp"

namespace drover {

enum class Daemon : uint8_t { server, door, agent, web, gate };
/// The server has one socket for doors and one for agents. A key is admitted to only one of them.
enum class Port : uint8_t { door, agent };

std::string_view to_string(Daemon daemon);
std::string_view to_string(Port port);

/// The folder in which a cluster keeps its files on this host, and the names of those files.
class ClusterFolder {
 public:
  static constexpr std::string_view kSystemPath = "/var/lib/drover";
  static constexpr std::string_view kSnapshot = "snapshot";

  /// The folder that commands use. It is DROVER_DIR if that is set, or else kSystemPath if this
  /// host has joined a shared cluster, or else personal_path(). On Windows it is always
  /// personal_path().
  static os::Path default_path();
  /// DROVER_DIR if that is set. Otherwise it is "drover" in the user's XDG state folder, or in
  /// their local application data on Windows.
  static os::Path personal_path();
  static Result<ClusterFolder> open(const os::Path& path);
  /// Opens the folder, making it if needed. Refuses one that other users could tamper with.
  static Result<ClusterFolder> create(const os::Path& path);

  [[nodiscard]] const os::Path& path() const { return path_; }
  [[nodiscard]] os::Path server_config() const { return path_ / "drover.toml"; }
  [[nodiscard]] os::Path host_config() const { return path_ / "host.toml"; }
  [[nodiscard]] os::Path store() const { return path_ / "store"; }
  /// Records that this folder has had a store. The store may be on a volume of its own, and the
  /// server must not start an empty one if that volume is missing.
  [[nodiscard]] os::Path store_marker() const { return path_ / "store.made"; }
  /// Where the server puts a copy of its store, for a backup to take.
  [[nodiscard]] os::Path snapshot() const { return path_ / kSnapshot; }
  /// Holds the pid of the web daemon, once that listens.
  [[nodiscard]] os::Path web_ready() const { return path_ / "web.ready"; }
  [[nodiscard]] os::Path keys() const { return path_ / "keys"; }
  /// If this file exists, the server is one of those that etcd chooses the leader from.
  [[nodiscard]] os::Path etcd_settings() const { return keys() / "etcd"; }
  [[nodiscard]] bool is_replicated() const;
  /// Holds the servers' addresses, as this host last heard them.
  [[nodiscard]] os::Path known_servers() const { return path_ / "servers"; }
  /// Exists while a standby has no leader, and says why.
  [[nodiscard]] os::Path standby_problem() const { return path_ / "server.problem"; }
  [[nodiscard]] os::Path spool() const { return path_ / "spool"; }
  /// Holds a folder for each user, with output on its way to another host.
  [[nodiscard]] os::Path kept() const { return path_ / "kept"; }
  [[nodiscard]] os::Path door_socket() const { return path_ / kDoorSocket; }
  [[nodiscard]] os::Path pid_file(Daemon daemon) const;
  [[nodiscard]] os::Path log_file(Daemon daemon) const;
  /// Keeps `drover up` from warning that drover.toml is newer than the configuration in force.
  void note_config_in_force(Daemon daemon = Daemon::server) const;
  /// Whether host.toml has changed since the running agent read it.
  [[nodiscard]] bool has_stale_host_config() const;
  /// Where the agent says why it has not taken a new host.toml.
  [[nodiscard]] os::Path reload_problem() const { return path_ / "reload.problem"; }

  // The ZeroMQ addresses of the sockets in the folder. They go through an open descriptor of the
  // folder, to stay short, so they work only while a copy of this object lives.
  [[nodiscard]] std::string door_endpoint() const;
  /// Only a personal cluster has these.
  [[nodiscard]] std::string server_endpoint(Port port) const;

 private:
  static constexpr std::string_view kDoorSocket = "door.sock";

  ClusterFolder(os::Path path, os::Fd opened)
      : path_(std::move(path)), opened_(std::make_shared<os::Fd>(std::move(opened))) {}

  os::Path path_;
  std::shared_ptr<const os::Fd> opened_;
};

}  // namespace drover
