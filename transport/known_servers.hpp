#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/host_settings.hpp"
#include "transport/curve_keys.hpp"

namespace drover {

/// The addresses at which a host looks for the leader: the one in host.toml, and those that it has
/// learnt from a leader. It keeps the latter in a file, for when it restarts.
class KnownServers {
 public:
  /// The file is opened now, since a door has no right to do that later.
  KnownServers(const ClusterFolder& folder, const HostSettings& host, Port port);
  /// For a host that is joining, and has no files yet.
  KnownServers(ServerAddress first, std::vector<std::string> others)
      : first_(std::move(first)), learnt_(std::move(others)) {}
  /// A server on this host's own socket, which cannot have standbys.
  explicit KnownServers(std::string endpoint) : local_endpoint_(std::move(endpoint)) {}

  [[nodiscard]] bool is_local() const { return !first_; }
  [[nodiscard]] std::vector<std::string> endpoints() const;
  /// The endpoints, for a message.
  [[nodiscard]] std::string description() const;
  /// Returns whether that was news.
  bool learn(std::vector<std::string> addresses);
  void remember(const ConnectionKeys& keys);

 private:
  std::string local_endpoint_;
  std::optional<ServerAddress> first_;
  Port port_ = Port::door;
  std::vector<std::string> learnt_;
  std::shared_ptr<os::Fd> file_;
  std::shared_ptr<os::Fd> keys_file_;
};

}  // namespace drover
