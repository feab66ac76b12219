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

  std::string address;  ///< A numeric address, and not a host name.
  uint16_t port = 0;
  std::optional<Tls> tls;
  std::string url;  ///< The address that browsers use, with no slash at the end.
};

/// Reads the keys of drover.toml that start with "web". Returns nothing if there is to be no web
/// daemon.
std::optional<WebSettings> read_web_settings(TomlReader& file);
/// Reads those keys from the cluster's drover.toml, without checking the rest of the file.
Result<std::optional<WebSettings>> load_web_settings(const ClusterFolder& folder);

}  // namespace drover
