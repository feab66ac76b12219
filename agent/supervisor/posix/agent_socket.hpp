#pragma once

#include <string>

#include "agent/slot/posix/slot.hpp"
#include "agent/supervisor/agent_connection.hpp"

namespace drover {

/// Receives orders from whichever agent is connected to the slot's socket. When that agent exits,
/// it accepts the next one that connects.
class AgentSocket final : public AgentConnection {
 public:
  /// Has one more descriptor served while the supervisor waits.
  class Watcher {
   public:
    virtual ~Watcher() = default;
    [[nodiscard]] virtual int descriptor() const = 0;
    virtual void on_readable() = 0;
  };

  explicit AgentSocket(os::Path slot);

  /// Waits for the next attempt. Returns null at the deadline, or once the agent has gone.
  Assignment* next_assignment(os::SteadyTime deadline = os::SteadyTime::max());

  void wait_until(os::SteadyTime deadline) override;
  void report_sample(const UsageSample& sample) override;
  void report_ready();
  void report(const AttemptResult& result);
  /// The report is also kept in the slot, for an agent that connects later.
  void report_steps(const StepReport& report);

  void set_watcher(Watcher* watcher) { watcher_ = watcher; }
  /// The socket at which a job's processes ask for steps, and its name. It serves one job after
  /// another, so that a job pays nothing for it.
  [[nodiscard]] const os::Fd& step_listener() const { return step_listener_; }
  [[nodiscard]] const std::string& step_socket() const { return step_socket_; }

 private:
  void accept_agent();
  void read_agent();
  void obey_orders();
  void set_lease_timer();

  os::Path slot_;
  os::Fd step_listener_;
  std::string step_socket_;
  Watcher* watcher_ = nullptr;
  os::Fd children_;
  os::Fd lease_timer_;
  std::optional<Uptime> timer_set_for_ = Uptime{};
  std::optional<Channel> agent_;
  bool is_ready_ = false;
};

}  // namespace drover
