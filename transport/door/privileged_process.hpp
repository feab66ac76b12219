#pragma once

#include <optional>
#include <string>

#include "config/cluster_folder.hpp"
#include "config/host_settings.hpp"
#include "core/protocol/client_protocol.hpp"

namespace drover {

/// The one part of a door that keeps its privilege: a small process that does nothing but start the
/// helper for files as a given user, and open the door's log. It ends when the door does.
class PrivilegedProcess {
 public:
  /// Forks, so call it before ZeroMQ starts its threads or any key is read.
  static Result<PrivilegedProcess> start(const ClusterFolder& folder, const HostSettings& host);

  void start_file_helper(const std::string& user) const;
  /// Readable when next_failure() has one.
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  [[nodiscard]] std::optional<HelperFailed> next_failure() const;

 private:
  explicit PrivilegedProcess(os::Fd socket) : socket_(std::move(socket)) {}

  os::Fd socket_;
};

}  // namespace drover
