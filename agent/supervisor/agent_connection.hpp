#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "agent/slot/assignment.hpp"
#include "os/host.hpp"

namespace drover {

/// A supervisor's ear: its agent's orders, the lease, and the ends of its children. It keeps
/// working while no agent is there. Each system brings the orders in its own way.
class AgentConnection {
 public:
  virtual ~AgentConnection() = default;

  /// The clock on which wait_until() waits. A test replaces both.
  [[nodiscard]] virtual os::SteadyTime now() const { return os::steady_now(); }
  /// Returns at the deadline, or sooner if anything has happened.
  virtual void wait_until(os::SteadyTime deadline) = 0;
  /// A sample is dropped if it cannot be sent at once, since another will follow.
  virtual void report_sample(const UsageSample& sample) = 0;

  /// For the attempt in hand.
  [[nodiscard]] const std::optional<StopOrder>& stop() const { return stop_; }
  [[nodiscard]] bool is_superseded() const { return stop_ && stop_->is_superseded; }
  [[nodiscard]] const PreemptionRequest& preemption() const {
    return vacating_ ? *vacating_ : preemption_;
  }
  [[nodiscard]] std::optional<Duration> time_limit() const {
    return assignment_.order.node_role.time_limit;
  }
  std::vector<SignalOrder> take_signals() { return std::exchange(signals_, {}); }
  [[nodiscard]] const std::optional<MemoryShortage>& shortage() const { return shortage_; }
  /// Whether it is to be stopped, for good or to run again.
  [[nodiscard]] bool is_unwanted() const { return stop_ || preemption().requeues(); }
  /// Empty if the job is not bound.
  [[nodiscard]] const std::vector<uint32_t>& cpus() const {
    return assignment_.record.devices.cpus;
  }
  /// Whether it is suspended, or the server may be about to run it elsewhere.
  [[nodiscard]] bool must_freeze() const;

  /// Its record and its lease follow the agent's orders.
  Assignment& assignment() { return assignment_; }

 protected:
  void begin(Assignment assignment);
  void obey(const ToSupervisor& message);

 private:
  void on(const Lease& lease) { assignment_.lease = lease; }
  void on(const OwnerUpdate& update);
  void on(const PreemptionUpdate& change);
  void on(const SignalOrder& order);
  void on(const MemoryShortage& shortage);
  void on(const StopOrder& order);
  [[nodiscard]] bool is_own(const AttemptId& attempt) const {
    return attempt == assignment_.order.attempt;
  }

  Assignment assignment_;
  PreemptionRequest preemption_;
  bool is_owner_present_ = false;
  std::optional<PreemptionRequest> vacating_;  ///< For a desktop's owner. It is never taken back.
  std::vector<SignalOrder> signals_;
  std::optional<MemoryShortage> shortage_;
  std::optional<StopOrder> stop_;
};

}  // namespace drover
