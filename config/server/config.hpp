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
  std::vector<std::string> submit;  ///< These always may.
  std::vector<std::string> allow;
  bool is_restricted = false;  ///< Of other hosts that are not nodes, only those in `allow` may.
  bool nodes_submit = true;
};

struct ServerConfig {
  std::optional<ServerAddress> listen;  ///< Absent: this is a personal cluster.
  Staff staff;
  bool allows_root = true;
  std::string default_queue = "batch";
  Duration history = std::chrono::days(30);
  std::optional<Bytes> disk_reserve;
  Policy policy;
  NodeSettings node_settings;
  SubmitHosts hosts;
  bool has_private_jobs = false;
  std::optional<std::string> accounting_folder;
  MailSettings mail;
  std::optional<std::string> web_url;
  std::string text;  ///< Of the file, when it was last read.
  std::vector<Override> overrides;
  std::vector<Setting> written;               ///< What those two come to.
  std::vector<std::string> awaiting_restart;  ///< Keys in it that are not in force.
};

/// Errors name the file, line and key.
Result<ServerConfig> parse_config(std::string_view text, const std::string& file_name,
                                  std::vector<Override> overrides = {});

/// A missing file means the defaults.
Result<ServerConfig> load_config(const std::filesystem::path& path);

/// Puts back in `read` the settings that only a restart can change, and names those that differed.
std::vector<std::string> keep_fixed_settings(const ServerConfig& running, ServerConfig& read);

/// The configuration in force, for any thread. What get() has returned never changes.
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
