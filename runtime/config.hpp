#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/client_protocol.hpp"
#include "core/cluster.hpp"
#include "transport/host_settings.hpp"

namespace drover {

struct ServerConfig {
  std::optional<ServerAddress> listen;  ///< Absent: this is a personal cluster.
  Staff staff;
  bool allows_root = true;
  std::string default_queue = "batch";
  Duration history = std::chrono::days(30);
  std::optional<Bytes> disk_reserve;
  Policy policy;
  Terms terms;
};

/// Errors name the file, line and key.
Result<ServerConfig> parse_config(std::string_view text, const std::string& file_name);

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
