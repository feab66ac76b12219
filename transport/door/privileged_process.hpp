#pragma once

#include <optional>
#include <string>

#include "config/cluster_folder.hpp"
#include "config/host_settings.hpp"
#include "core/protocol/client_protocol.hpp"

namespace drover {

/// The only part of a door that keeps root. It is a small process that does two things for the
/// door: it starts a user's file helper (`drover-courier files`) as that user, and it opens the
/// door's log. It ends when the door does.
class PrivilegedProcess {
 public:
  /// This forks, so call it before ZeroMQ starts its threads and before any key is read.
  static Result<PrivilegedProcess> start(const ClusterFolder& folder, const HostSettings& host);

  void start_file_helper(const std::string& user) const;
  /// Becomes readable when next_failure() has a failure to return.
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  [[nodiscard]] std::optional<HelperFailed> next_failure() const;

 private:
  explicit PrivilegedProcess(os::Fd socket) : socket_(std::move(socket)) {}

  os::Fd socket_;
};

}  // namespace drover
