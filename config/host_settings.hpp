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

/// Where a shared cluster's server listens: for doors on `port`, and for agents on the next.
struct ServerAddress {
  std::string host;
  uint16_t port = kDefaultPort;

  bool operator==(const ServerAddress&) const = default;
  [[nodiscard]] std::string endpoint(Port which) const;
  /// The next two ports, which guests take for the server's.
  [[nodiscard]] ServerAddress gate() const { return {host, static_cast<uint16_t>(port + 2)}; }
};

Result<> validate_address(std::string_view host);

/// When a desktop is there for jobs.
struct DesktopRules {
  std::optional<Duration> idle_time = std::chrono::minutes(15);  ///< Absent: only in open hours.
  double idle_load = 0.5;                                        ///< In busy cores.
  std::vector<Recurrence> open_hours;
  Duration resume_after = std::chrono::minutes(2);
  Duration vacate_after = std::chrono::minutes(10);
  Duration checkpoint_time = std::chrono::minutes(2);
  std::vector<std::string> inputs = {"/dev/input/event*", "/dev/tty[0-9]*", "/dev/pts/[0-9]*"};
};

/// host.toml. What it leaves out of a node's size is taken from the machine.
struct HostSettings {
  std::string name;
  std::optional<ServerAddress> server;  ///< Absent: this is a personal cluster.
  std::string server_name;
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
  Duration health_interval = std::chrono::minutes(5);
  std::optional<DesktopRules> desktop;
  std::optional<std::string> user;  ///< To whom the key was issued, if it is a user's.

  [[nodiscard]] bool is_shared() const { return server.has_value(); }
  /// Whether more than the folder's owner use Drover here.
  [[nodiscard]] bool serves_others() const { return is_shared() && !user; }
  [[nodiscard]] std::string server_endpoint(const ClusterFolder& folder, Port port) const {
    return server ? server->endpoint(port) : folder.server_endpoint(port);
  }
};

/// A missing file means a personal cluster, this host's name, and all of the machine.
Result<HostSettings> load_host_settings(const ClusterFolder& folder);

/// Keys with their values, as TOML.
using SettingList = std::vector<std::pair<std::string, std::string>>;
/// Sets these keys in a TOML file, and keeps the rest of it.
Result<> change_settings(const os::Path& path, const SettingList& changes, mode_t mode);
/// The users of a shared cluster read host.toml for the names in it.
Result<> change_host_settings(const ClusterFolder& folder, const SettingList& changes,
                              bool is_shared);

}  // namespace drover
