#pragma once

#include "client/connection/client.hpp"
#include "os/host.hpp"

namespace drover::cli {

/// For a part of a running job, which waits out any absence of the server or the door.
Result<Client> connect_from_job();
/// The attempt that this process is a part of.
Result<AttemptId> own_attempt();

/// Time that passes while the server is there. Its absence is nobody's fault at either end.
class ConnectedTime {
 public:
  explicit ConnectedTime(const Client& client) : client_(&client) {}

  /// Since the last restart(). Ask at least every kPollInterval.
  Duration elapsed();
  void restart();

  static constexpr Duration kPollInterval{250};

 private:
  const Client* client_;
  os::SteadyTime last_poll_ = os::steady_now();
  Duration elapsed_{};
};

}  // namespace drover::cli
