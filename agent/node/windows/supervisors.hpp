#pragma once

#include <map>

#include "agent/node/node_identity.hpp"
#include "agent/node/owner_monitor.hpp"
#include "agent/slot/windows/slot.hpp"

namespace drover {

/// Runs each attempt under a supervisor process of its own, which outlives the agent. A slot's name
/// is that of the account that its jobs run as.
class Supervisors final : public SlotExecutor {
 public:
  Supervisors(os::Path spool, std::string slot_prefix, NodeIdentity identity, NodeContext context,
              DevicePool devices);

  /// Takes over what an earlier agent left, and returns those attempts.
  std::vector<HostedAttempt> adopt();

  void remember(const Welcome& welcome) override;
  void launch(LaunchOrder order) override;
  void stop(const StopOrder& order) override { tell(order.attempt, order); }
  void preempt(const PreemptOrder& order) override { tell(order.attempt, PreemptionUpdate{order}); }
  void signal(const SignalOrder& order) override { tell(order.attempt, order); }
  void renew(std::optional<Uptime> lease_end) override;
  void announce_owner(const OwnerUpdate& news) override { tell_all(news); }
  void tell(const AttemptId& attempt, const ToSupervisor& message) override;
  void forget(const AttemptId& attempt) override;

  /// Whether collect() should be called again within kSlotPollInterval.
  [[nodiscard]] bool is_busy() const { return !slots_.empty(); }
  /// The results and samples that have come since the last call.
  std::vector<FromSupervisor> collect();

 private:
  struct Slot {
    SlotRecord record;
    os::Fd orders;  ///< Closed once there is a result.
  };

  [[nodiscard]] SlotFolder folder_of(size_t number) const;
  Result<> assign(LaunchOrder order);
  void tell_all(const ToSupervisor& message);
  [[nodiscard]] AttemptResult result_of(size_t number, const SlotRecord& record) const;

  os::Path spool_;
  std::string slot_prefix_;
  NodeIdentity identity_;
  NodeContext context_;
  DevicePool devices_;
  Lease lease_;
  std::map<size_t, Slot> slots_;
  std::vector<FromSupervisor> refusals_;
};

}  // namespace drover
