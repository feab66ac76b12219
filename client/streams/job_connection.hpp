#pragma once

#include "client/connection/client.hpp"
#include "os/host.hpp"

namespace drover::frontend {

/// Connects a process that is part of a running job. The client waits out any absence of the server
/// or the door.
Result<Client> connect_from_job();
/// The attempt that this process is a part of.
Result<AttemptId> own_attempt();

/// A stopwatch that runs only while the server is connected. It times the other end of a relay,
/// which is not to blame while the server is away.
class ConnectedTime {
 public:
  explicit ConnectedTime(const Client& client) : client_(&client) {}

  /// The time since the last restart(). Call it at least every kPollInterval.
  Duration elapsed();
  void restart();

  static constexpr Duration kPollInterval{250};

 private:
  const Client* client_;
  os::SteadyTime last_poll_ = os::steady_now();
  Duration elapsed_{};
};

}  // namespace drover::frontend
