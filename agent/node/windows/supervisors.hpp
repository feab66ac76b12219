#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/node/slot_executor.hpp"
#include "agent/slot/windows/slot.hpp"

namespace drover {

/// The Windows side of SlotExecutor. Each attempt gets a new supervisor process, which outlives the
/// agent. The two talk through files in the slot, so the agent must call collect() every
/// kSlotPollInterval while it is busy. A slot has the name of the account that its jobs run as.
class Supervisors final : public SlotExecutor {
 public:
  Supervisors(os::Path spool, std::string slot_prefix, NodeIdentity identity, NodeContext context,
              DevicePool devices);

  /// Takes over the attempts that an earlier agent left in the spool, and returns them.
  std::vector<HostedAttempt> adopt();

 protected:
  Result<> start(SlotNumber number, Assignment assignment) override;
  void send(SlotNumber number, const ToSupervisor& message) override;
  void erase(SlotNumber number) override;
  void poll() override;

 private:
  /// A slot whose attempt has no result yet.
  struct OpenSlot {
    SlotRecord record;
    os::Fd orders;
  };

  [[nodiscard]] SlotFolder folder_of(SlotNumber number) const;
  [[nodiscard]] AttemptResult result_of(SlotNumber number, const SlotRecord& record) const;

  std::string slot_prefix_;
  std::map<SlotNumber, OpenSlot> open_slots_;
};

}  // namespace drover
