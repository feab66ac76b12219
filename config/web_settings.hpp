#pragma once

#include <optional>
#include <string>

#include "config/cluster_folder.hpp"
#include "config/toml_reader.hpp"

namespace drover {

/// Where the dashboard and the API are served.
struct WebSettings {
  struct Tls {
    std::string certificate;
    std::string key;
  };

  std::string address;  ///< In numbers.
  uint16_t port = 0;
  std::optional<Tls> tls;
  std::string url;  ///< As browsers know it, with no slash at the end.
};

/// Reads drover.toml's keys that start with "web". Nothing if there is to be no dashboard.
std::optional<WebSettings> read_web_settings(TomlReader& file);
/// The same, without a look at the rest of the file.
Result<std::optional<WebSettings>> load_web_settings(const ClusterFolder& folder);

}  // namespace drover
