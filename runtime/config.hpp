#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/cluster.hpp"

namespace drover {

struct ServerConfig {
  std::string default_queue = "batch";
  Duration history = std::chrono::days(30);
  std::optional<Bytes> disk_reserve;
  std::vector<QueueConfig> queues = {{.name = "batch"}};
};

/// Errors name the file, line and key.
Result<ServerConfig> parse_config(std::string_view text, const std::string& file_name);

/// A missing file means the defaults.
Result<ServerConfig> load_config(const std::filesystem::path& path);

}  // namespace drover
