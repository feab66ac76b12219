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

  /// Nothing once there is no agent, and so no more work.
  std::optional<Assignment> next_assignment();
  /// Returns at the deadline, or sooner if anything has happened.
  void wait_until(os::SteadyTime deadline);
  void report_ready();
  void report(const AttemptResult& result);

  /// For the attempt in hand.
  [[nodiscard]] const std::optional<StopOrder>& stop() const { return stop_; }
  [[nodiscard]] bool is_superseded() const { return stop_ && stop_->is_superseded; }
  /// Whether the server may be about to run the job elsewhere.
  [[nodiscard]] bool must_freeze() const;

 private:
  void accept_agent();
  void read_agent();
  void obey_orders();
  void adopt(const Lease& lease);

  os::Fd children_;
  os::Fd lease_timer_;
  std::optional<Channel> agent_;
  AttemptId attempt_;
  bool is_rerunnable_ = false;
  bool is_ready_ = false;
  Lease lease_;
  std::optional<StopOrder> stop_;
};

}  // namespace drover
