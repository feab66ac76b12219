#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/client_protocol.hpp"
#include "core/cluster.hpp"
#include "transport/host_settings.hpp"

namespace drover {

/// Who is more than a user. It counts only for calls from an admin host.
struct Staff {
  People operators;
  People managers;
};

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

}  // namespace drover
