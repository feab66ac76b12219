#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/host_settings.hpp"
#include "core/model/node/node_record.hpp"
#include "core/model/policy/configuration.hpp"
#include "core/protocol/client_protocol.hpp"
#include "core/protocol/notice.hpp"

namespace drover {

/// Which of the hosts that have joined may submit jobs. Names may have wildcards.
struct SubmitHosts {
  std::vector<std::string> submit;  ///< The hosts that always may.
  std::vector<std::string> allow;
  /// If set, a host that is neither a node nor in `submit` must be in `allow`.
  bool is_restricted = false;
  bool nodes_submit = true;
};

/// The contents of drover.toml, with the overrides that commands have made.
struct ServerConfig {
  std::optional<ServerAddress> listen;  ///< Absent in a personal cluster.
  Staff staff;
  bool allows_root = true;
  std::string default_queue = "batch";
  Duration history = std::chrono::days(30);
  std::optional<Bytes> disk_reserve;
  uint32_t min_copies = 1;  ///< With standbys, changes wait while fewer servers are in step.
  Policy policy;
  NodeSettings node_settings;
  SubmitHosts hosts;
  bool has_private_jobs = false;
  std::optional<std::string> accounting_folder;
  MailSettings mail;
  std::optional<std::string> web_url;
  /// Where pilots reach a personal cluster's server, which then listens on TCP too.
  std::optional<ServerAddress> pilot_address;
  /// The text of hook.lua when it was last read, or why it could not be. Empty means no hook.
  Result<std::string> hook;
  std::string text;  ///< The text of the file when it was last read.
  std::vector<Override> overrides;
  std::vector<Setting> written;  ///< Every value, after the overrides were applied to the text.
  /// The keys that have changed, but take effect only at a restart.
  std::vector<std::string> awaiting_restart;
};

/// Errors name the file, line and key.
Result<ServerConfig> parse_config(std::string_view text, const std::string& file_name,
                                  std::vector<Override> overrides = {});

/// A missing file means the defaults.
Result<ServerConfig> load_config(const std::filesystem::path& path);

/// Some settings take effect only at a restart. This copies their running values into `read`, and
/// returns the keys of those that differed.
std::vector<std::string> keep_fixed_settings(const ServerConfig& running, ServerConfig& read);

/// Holds the configuration in force, and may be used from any thread. A reload replaces the whole
/// of it, so what get() has returned never changes.
class LiveConfig {
 public:
  LiveConfig(std::filesystem::path path, ServerConfig config) : path_(std::move(path)) {
    set(std::move(config));
  }

  [[nodiscard]] std::shared_ptr<const ServerConfig> get() const;
  void set(ServerConfig config);
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  mutable std::mutex mutex_;
  std::shared_ptr<const ServerConfig> config_;
};

}  // namespace drover
