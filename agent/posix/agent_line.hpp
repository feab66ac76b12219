#pragma once

#include <optional>

#include "agent/posix/slot.hpp"
#include "os/host.hpp"

namespace drover {

/// A supervisor's ear: its agent's orders, the lease, and the ends of its children. It keeps
/// working while no agent is there, and takes the next one that connects.
class AgentLine {
 public:
  AgentLine();

  /// Null once there is no agent, and so no more work. Its record follows the agent's orders.
  Assignment* next_assignment();
  /// Returns at the deadline, or sooner if anything has happened.
  void wait_until(os::SteadyTime deadline);
  void report_ready();
  void report(const AttemptResult& result);

  /// For the attempt in hand.
  [[nodiscard]] const std::optional<StopOrder>& stop() const { return stop_; }
  [[nodiscard]] bool is_superseded() const { return stop_ && stop_->is_superseded; }
  [[nodiscard]] const Restraint& restraint() const { return restraint_; }
  [[nodiscard]] std::optional<Duration> time_limit() const {
    return assignment_.order.post.time_limit;
  }
  std::vector<Signal> take_signals() { return std::exchange(signals_, {}); }
  /// Whether it is to be stopped, for good or to run again.
  [[nodiscard]] bool is_unwanted() const { return stop_ || restraint_.requeues(); }
  /// Empty if the job is not bound.
  [[nodiscard]] const std::vector<uint32_t>& cpus() const {
    return assignment_.record.devices.cpus;
  }
  /// Whether it is suspended, or the server may be about to run it elsewhere.
  [[nodiscard]] bool must_freeze() const;

 private:
  void accept_agent();
  void read_agent();
  void obey_orders();
  void adopt(const Lease& lease);
  void adopt(const Reassignment& change);

  os::Fd children_;
  os::Fd lease_timer_;
  std::optional<Channel> agent_;
  Assignment assignment_;
  Restraint restraint_;
  std::vector<Signal> signals_;
  bool is_ready_ = false;
  Lease lease_;
  std::optional<StopOrder> stop_;
};

}  // namespace drover
