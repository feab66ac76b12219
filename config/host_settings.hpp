#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "config/cluster_folder.hpp"
#include "core/model/common/resources.hpp"
#include "core/model/policy/reservation.hpp"
#include "os/job_rules.hpp"

namespace drover {

inline constexpr uint16_t kDefaultPort = 15700;
inline constexpr uint16_t kHighestPort = UINT16_MAX - 3;

/// Where a shared cluster's server listens. Doors connect to `port`, and agents to the port after
/// it.
struct ServerAddress {
  std::string host;
  uint16_t port = kDefaultPort;

  bool operator==(const ServerAddress&) const = default;
  [[nodiscard]] std::string endpoint(Port which) const;
  /// The gate listens on the two ports after those. Desktops and users' own machines connect to it
  /// as if it were the server.
  [[nodiscard]] ServerAddress gate() const { return {host, static_cast<uint16_t>(port + 2)}; }
  /// With etcd, the servers talk to each other on the next port, and copy the store on the last.
  [[nodiscard]] ServerAddress peers() const { return {host, static_cast<uint16_t>(port + 4)}; }
  [[nodiscard]] ServerAddress transfers() const { return {host, static_cast<uint16_t>(port + 5)}; }
};

Result<> validate_address(std::string_view host);

/// The rules that say when a desktop may run jobs, and when it is kept for its owner.
struct DesktopRules {
  /// How long it must have had no input. If absent, it runs jobs only in its open hours.
  std::optional<Duration> idle_time = std::chrono::minutes(15);
  double idle_load = 0.5;  ///< The cores that other programs may keep busy while it counts as idle.
  std::vector<Recurrence> open_hours;
  Duration resume_after = std::chrono::minutes(2);
  Duration vacate_after = std::chrono::minutes(10);
  Duration checkpoint_time = std::chrono::minutes(2);
  std::vector<std::string> inputs = {"/dev/input/event*", "/dev/tty[0-9]*", "/dev/pts/[0-9]*"};
};

/// The contents of host.toml. Where it does not give a node's size, the agent measures the machine.
struct HostSettings {
  std::string name;
  std::optional<ServerAddress> server;  ///< Absent in a personal cluster.
  std::string server_name;
  /// Where a server that joined as a standby listens, in place of `listen` in drover.toml.
  std::optional<std::string> listen;
  std::string door_user;
  std::optional<std::string> submit_filter;
  bool speaks_pbs_pro = false;

  std::optional<uint32_t> slots;
  std::optional<Bytes> memory;
  std::optional<std::vector<std::string>> gpus;
  std::vector<std::string> properties;
  NamedAmounts resources;

  bool binds_cores = true;
  std::string cgroup;  ///< "auto", "off", or a cgroup's folder.
  JobRules rules;
  std::optional<std::string> health_check;
  std::optional<std::string> reboot;
  /// For each GPU, the paths of its device files, with blanks between them.
  std::optional<std::vector<std::string>> gpu_devices;
  std::optional<Time> leaves_at;  ///< Only a pilot has this.
  std::optional<DesktopRules> desktop;
  /// The user to whom this host's key was issued, if it is a user's key.
  std::optional<std::string> user;

  [[nodiscard]] bool is_shared() const { return server.has_value(); }
  /// Whether other users than the folder's owner use Drover on this host.
  [[nodiscard]] bool serves_others() const { return is_shared() && !user; }
  /// Where this host's server listens, given what drover.toml says.
  [[nodiscard]] std::optional<ServerAddress> own_address(
      std::optional<ServerAddress> configured) const {
    return configured && listen ? ServerAddress{*listen, configured->port} : std::move(configured);
  }
};

/// If host.toml is missing, this is a personal cluster that has this host's name and all of the
/// machine.
Result<HostSettings> load_host_settings(const ClusterFolder& folder);

/// Keys with their values, which are written as TOML.
using SettingList = std::vector<std::pair<std::string, std::string>>;
/// Sets these keys in a TOML file, and keeps the rest of it.
Result<> change_settings(const os::Path& path, const SettingList& changes, mode_t mode);
/// Sets keys in host.toml. With `is_shared` the file is readable by all, since users' commands need
/// the names of the host and the server.
Result<> change_host_settings(const ClusterFolder& folder, const SettingList& changes,
                              bool is_shared);

}  // namespace drover
