#pragma once

#include <optional>
#include <string>
#include <variant>

#include "agent/slot/devices.hpp"
#include "agent/slot/gpus.hpp"
#include "agent/slot/usage_tracker.hpp"
#include "core/model/job/placeholders.hpp"
#include "core/protocol/agent_protocol.hpp"
#include "os/files.hpp"
#include "os/job_rules.hpp"

// What an agent and its supervisors say to each other, on any system.
namespace drover {

/// Marks a job's processes, so that they can be found if their supervisor dies.
inline constexpr std::string_view kMarkVariable = "DROVER_MARK";

/// The attempt that a slot holds, from before its start until its result is acknowledged.
struct SlotRecord {
  AttemptId attempt;
  Incarnation incarnation{};
  std::string mark;
  bool may_have_started = false;
  std::optional<int32_t> session;
  std::optional<AttemptResult> result;
  Devices devices;
  std::string owner;
  std::string scratch;
  std::optional<std::string> cgroup;
  bool must_rescue_scratch = false;  ///< It holds results that no second attempt would make again.
  bool is_suspended = false;         ///< Then its processors are not its own.
  Resources resources;
  DROVER_FIELDS(attempt, incarnation, mark, may_have_started, session, result, devices, owner,
                scratch, cgroup, must_rescue_scratch, is_suspended, resources)
};

/// What a supervisor needs to know of its node and its cluster.
struct NodeContext {
  std::string node;
  std::string server;
  std::string server_address;  ///< Empty in a personal cluster.
  std::string folder;
  std::string kept;
  std::string home;  ///< This and the shell are those of the agent's own user.
  std::string shell;
  uint64_t open_files = 0;  ///< The limit that the agent had before it raised its own.
  bool has_gpus = false;
  Enforcement enforcement;
  JobRules rules;
  NodeSettings node_settings;
  bool is_desktop = false;
  std::vector<Gpu> gpus;
  /// An agent of release 0.1.0 cannot read them, and starts new supervisors during an upgrade.
  bool takes_samples = false;
  DROVER_FIELDS(node, server, server_address, folder, kept, home, shell, open_files, has_gpus,
                enforcement, rules, node_settings, is_desktop, gpus, takes_samples)
};

/// Jobs on a desktop take only the time that its owner leaves, which also tells their load from the
/// owner's.
inline constexpr uint32_t kDesktopNice = 19;

struct Lease {
  std::optional<Uptime> end = Uptime{};  ///< Absent: it has none.
  DROVER_FIELDS(end)
};

struct Assignment {
  SlotRecord record;
  LaunchOrder order;
  NodeContext context;
  Lease lease;
  /// The name that the scratch folder should have, which is the same on all of the job's nodes.
  std::string common_scratch;
  DROVER_FIELDS(record, order, context, lease, common_scratch)
};

/// A job that is resumed may find its old processors taken.
struct PreemptionUpdate {
  PreemptOrder order;
  std::vector<uint32_t> cpus;
  DROVER_FIELDS(order, cpus)
};

/// Where a desktop's owner is. Each replaces the last.
struct OwnerUpdate {
  OwnerPresence owner = OwnerPresence::away;
  Duration checkpoint_time{};
  DROVER_FIELDS(owner, checkpoint_time)
  bool operator==(const OwnerUpdate&) const = default;
};

using ToSupervisor = std::variant<Assignment, StopOrder, Lease, PreemptionUpdate, SignalOrder,
                                  OwnerUpdate, MemoryShortage>;
using FromSupervisor = std::variant<AttemptResult, AttemptReady, UsageSample>;

/// All but those that differ between systems: home, shell, programs and the node's files.
Placeholders placeholders_of(const Assignment& assignment);

/// Drover's own variables for a job, on any system. One that is empty does not apply, and must not
/// be inherited from the job that submitted this one.
std::vector<std::pair<std::string_view, std::string>> own_variables(const Assignment& assignment,
                                                                    const Placeholders& values);

/// The variables that show a job its own GPUs, on a node that has any.
std::vector<std::pair<std::string_view, std::string>> gpu_variables(const Assignment& assignment);

/// The folder on this node in which the attempt's output waits for delivery.
os::Path kept_folder(const NodeContext& context, const SlotRecord& record);

/// How many processes and threads the job may have at once on this node.
uint32_t process_limit(const Assignment& assignment);

}  // namespace drover
