#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/node/owner_monitor.hpp"
#include "agent/node/posix/spool.hpp"
#include "os/host.hpp"

namespace drover {

/// Runs each attempt under a supervisor process, which outlives the agent and is used again once
/// its result has been acknowledged.
class Supervisors final : public SlotExecutor {
 public:
  Supervisors(Spool spool, NodeContext context, DevicePool devices,
              std::optional<os::Path> cgroups);

  /// Takes over what an earlier agent left, and returns those attempts.
  Result<std::vector<HostedAttempt>> adopt();

  void remember(const Welcome& welcome) override;
  void launch(LaunchOrder order) override;
  void stop(const StopOrder& order) override;
  void preempt(const PreemptOrder& order) override;
  void signal(const SignalOrder& order) override;
  void renew(std::optional<Uptime> lease_end) override;
  void announce_owner(const OwnerUpdate& news) override;
  void tell(const AttemptId& attempt, const ToSupervisor& message) override;
  void forget(const AttemptId& attempt) override;

  /// Readable when collect() has work.
  [[nodiscard]] int descriptor() const { return poller_.get(); }
  /// The news that has come since the last call. Call it after launch() and adopt() too.
  std::vector<FromSupervisor> collect();

 private:
  using SlotNumber = Spool::SlotNumber;
  struct Slot {
    os::Fd record;
    std::optional<Channel> supervisor;
    std::optional<AttemptId> running;
    Devices devices;
    uint32_t cores = 0;
    bool has_lent_cpus = false;  ///< While its job is suspended.
    bool is_adopted =
        false;  ///< Its supervisor may be of an older release, so it is not used again.
  };

  Result<> assign(LaunchOrder order);
  void tell_all(const ToSupervisor& message);
  Result<> start_supervisor(SlotNumber number);
  bool connect(SlotNumber number);
  void on_readable(SlotNumber number);
  void finish(SlotNumber number, AttemptResult result);
  void on_supervisor_gone(SlotNumber number, bool just_now);
  /// Deals with the scratch folder of a dead supervisor. Returns whether the job's owner has files
  /// to fetch.
  [[nodiscard]] bool clean_up_scratch(const SlotRecord& record) const;

  Spool spool_;
  NodeContext context_;
  DevicePool devices_;
  std::optional<os::Path> cgroups_;
  Lease lease_;
  os::Path program_;
  os::Fd poller_;
  std::vector<Slot> slots_;
  std::set<SlotNumber> idle_;
  std::map<AttemptId, SlotNumber> slot_by_attempt_;
  std::vector<FromSupervisor> news_;
};

}  // namespace drover
