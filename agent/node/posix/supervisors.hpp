#pragma once

#include <optional>
#include <vector>

#include "agent/node/posix/spool.hpp"
#include "agent/node/slot_executor.hpp"

namespace drover {

/// The POSIX side of SlotExecutor. The agent talks to each supervisor over a socket in its slot. A
/// supervisor outlives the agent, and is used again once its result has been acknowledged.
class Supervisors final : public SlotExecutor {
 public:
  Supervisors(Spool spool, NodeIdentity identity, NodeContext context, DevicePool devices,
              std::optional<os::Path> cgroups);

  /// Takes over the attempts that an earlier agent left in the spool, and returns them.
  Result<std::vector<HostedAttempt>> adopt();

  /// A descriptor that is readable when a supervisor has something to report.
  [[nodiscard]] int descriptor() const { return poller_.get(); }

 protected:
  Result<> start(SlotNumber number, Assignment assignment) override;
  void send(SlotNumber number, const ToSupervisor& message) override;
  [[nodiscard]] bool can_send(SlotNumber number) const override;
  void erase(SlotNumber number) override;
  void poll() override;

 private:
  struct OpenSlot {
    os::Fd record;
    std::optional<Channel> supervisor;
    /// An earlier agent started its supervisor, which may be of an older release and so is given no
    /// further attempt.
    bool is_adopted = false;
  };

  void choose_folders(Assignment& assignment) const;
  Result<> start_supervisor(SlotNumber number);
  bool connect(SlotNumber number);
  void on_readable(SlotNumber number);
  void finish(SlotNumber number, AttemptResult result);
  void on_supervisor_gone(SlotNumber number, bool just_now);
  /// Removes or rescues the scratch folder of a dead supervisor. Returns whether the job's owner
  /// has files to fetch.
  [[nodiscard]] bool clean_up_scratch(const SlotRecord& record) const;

  Spool spool_;
  std::optional<os::Path> cgroups_;
  os::Path program_;
  os::Fd poller_;
  std::vector<OpenSlot> open_slots_;
};

}  // namespace drover
