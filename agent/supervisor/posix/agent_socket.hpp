#pragma once

#include "agent/slot/posix/slot.hpp"
#include "agent/supervisor/agent_connection.hpp"

namespace drover {

/// Receives orders from whichever agent is connected to the slot's socket. When that agent exits,
/// it accepts the next one that connects.
class AgentSocket final : public AgentConnection {
 public:
  AgentSocket();

  /// Waits for the next attempt. Returns null once the agent has gone, since no more work can come.
  Assignment* next_assignment();

  void wait_until(os::SteadyTime deadline) override;
  void report_sample(const UsageSample& sample) override;
  void report_ready();
  void report(const AttemptResult& result);

 private:
  void accept_agent();
  void read_agent();
  void obey_orders();
  void set_lease_timer();

  os::Fd children_;
  os::Fd lease_timer_;
  std::optional<Uptime> timer_set_for_ = Uptime{};
  std::optional<Channel> agent_;
  bool is_ready_ = false;
};

}  // namespace drover
