#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "agent/node/agent.hpp"
#include "agent/node/node_identity.hpp"
#include "agent/slot/assignment.hpp"
#include "agent/slot/devices.hpp"
#include "os/files.hpp"

namespace drover {

/// An Executor that runs each attempt under a supervisor process, in a numbered slot.
///
/// This class does the bookkeeping, which is the same on every system: which attempt is in which
/// slot, which processors and GPUs it holds, and the lease. A subclass for each system starts the
/// supervisors and carries the messages. An attempt keeps its slot until the server has
/// acknowledged its result, but gives back its devices as soon as it has ended.
class SlotExecutor : public Executor {
 public:
  void remember(const Welcome& welcome) final;
  void adopt_rules(const NodeRules& central) final;
  void launch(LaunchOrder order) final;
  void stop(const StopOrder& order) final { send_to(order.attempt, order); }
  void preempt(const PreemptOrder& order) final;
  void signal(const SignalOrder& order) final { send_to(order.attempt, order); }
  void renew(std::optional<Uptime> lease_end) final;
  void forget(const AttemptId& attempt) final;

  /// Tells every running attempt where the owner of this desktop is.
  void announce_owner(const OwnerUpdate& update) { send_to_all(update); }

  /// Returns what the supervisors have reported since the last call. A launch that fails is
  /// reported here too, so call it after launch().
  std::vector<FromSupervisor> collect();
  /// Collects the reports, passes them to the agent, and logs the results among them.
  void report_to(Agent& agent);

  [[nodiscard]] const NodeContext& context() const { return context_; }
  /// Whether any slot holds an attempt.
  [[nodiscard]] bool is_busy() const { return !slot_by_attempt_.empty(); }

 protected:
  using SlotNumber = size_t;

  SlotExecutor(os::Path spool, NodeIdentity identity, NodeContext context, DevicePool devices);

  /// Chooses the scratch folder, stores the assignment, and hands it to the slot's supervisor. The
  /// slot is one that has been used before, or else the next after those.
  virtual Result<> start(SlotNumber number, Assignment assignment) = 0;
  /// Sends a message to the supervisor of a running attempt.
  virtual void send(SlotNumber number, const ToSupervisor& message) = 0;
  /// Whether send() would return at once.
  [[nodiscard]] virtual bool can_send(SlotNumber /*number*/) const { return true; }
  /// Erases the stored attempt. If that fails, the next agent merely sends its result again.
  virtual void erase(SlotNumber number) = 0;
  /// Calls on_report() with all that the supervisors have reported. It does not wait.
  virtual void poll() = 0;

  /// Puts an attempt into a slot, such as one that an earlier agent left in the spool.
  HostedAttempt occupy(SlotNumber number, const SlotRecord& record);
  void on_report(FromSupervisor report);
  /// The attempt in the slot, unless its result has been reported.
  [[nodiscard]] std::optional<AttemptId> running_in(SlotNumber number) const;
  [[nodiscard]] bool has_rebooted_since(const SlotRecord& record) const {
    return record.incarnation != identity_.incarnation;
  }
  /// The result of an attempt whose supervisor is gone and has left none.
  [[nodiscard]] AttemptResult lost_result(const SlotRecord& record, bool keeps_files) const;

  [[nodiscard]] const os::Path& spool_path() const { return spool_path_; }
  [[nodiscard]] const NodeIdentity& identity() const { return identity_; }

 private:
  struct Slot {
    std::optional<AttemptId> running;
    Devices devices;
    uint32_t cores = 0;
    bool has_lent_cpus = false;  ///< While a job is suspended, others may use its processors.
  };

  Result<> assign(LaunchOrder order);
  /// Marks the slot as no longer running, and frees its devices.
  void end_run(SlotNumber number);
  void vacate(const AttemptId& attempt);
  [[nodiscard]] std::optional<SlotNumber> slot_running(const AttemptId& attempt) const;
  void send_to(const AttemptId& attempt, const ToSupervisor& message);
  void send_to_all(const ToSupervisor& message);

  os::Path spool_path_;
  NodeIdentity identity_;
  NodeContext context_;
  NodeRules own_rules_;  ///< Those of host.toml.
  DevicePool devices_;
  Lease lease_;
  std::vector<Slot> slots_;
  std::set<SlotNumber> idle_;
  std::map<AttemptId, SlotNumber> slot_by_attempt_;
  std::vector<FromSupervisor> reports_;
};

}  // namespace drover
