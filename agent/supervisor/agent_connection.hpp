#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "agent/slot/assignment.hpp"
#include "os/host.hpp"

namespace drover {

/// A supervisor's connection to its agent. It keeps the current state of the agent's orders and of
/// the lease, and it works while no agent is running too. A subclass for each system receives the
/// orders.
class AgentConnection {
 public:
  virtual ~AgentConnection() = default;

  /// The clock on which wait_until() waits. A test replaces both.
  [[nodiscard]] virtual os::SteadyTime now() const { return os::steady_now(); }
  /// Returns at the deadline, or sooner if an order has come, the lease has ended or a child has
  /// exited.
  virtual void wait_until(os::SteadyTime deadline) = 0;
  /// A sample is dropped if it cannot be sent at once, since another will follow.
  virtual void report_sample(const UsageSample& sample) = 0;

  /// The order to stop the current attempt, if there is one.
  [[nodiscard]] const std::optional<StopOrder>& stop() const { return stop_; }
  /// Whether the server has given the attempt up, and may be running another in its place.
  [[nodiscard]] bool is_superseded() const { return stop_ && stop_->is_superseded; }
  [[nodiscard]] const PreemptionRequest& preemption() const {
    return vacating_ ? *vacating_ : preemption_;
  }
  [[nodiscard]] std::optional<Duration> time_limit() const {
    return assignment_.order.node_role.time_limit;
  }
  std::vector<SignalOrder> take_signals() { return std::exchange(signals_, {}); }
  [[nodiscard]] const std::optional<MemoryShortage>& shortage() const { return shortage_; }
  /// Whether the attempt is to be stopped, either for good or to run again later.
  [[nodiscard]] bool is_unwanted() const { return stop_ || preemption().requeues(); }
  /// The job's processors. The list is empty if the job is not bound.
  [[nodiscard]] const std::vector<uint32_t>& cpus() const {
    return assignment_.record.devices.cpus;
  }
  /// Whether the job must not run now. Either it is suspended, or its lease has ended and the
  /// server may be about to run it elsewhere.
  [[nodiscard]] bool must_freeze() const;

  /// The record and the lease in it are updated as orders arrive.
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
  /// Set when a desktop's owner has stayed, so the job must leave. It is never withdrawn.
  std::optional<PreemptionRequest> vacating_;
  std::vector<SignalOrder> signals_;
  std::optional<MemoryShortage> shortage_;
  std::optional<StopOrder> stop_;
};

}  // namespace drover
