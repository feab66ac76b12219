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

// The messages between an agent and its supervisors, which are the same on every system.
namespace drover {

/// This variable has a random value for each attempt, called its mark. Every process of the job
/// inherits it, so the processes can be found if their supervisor dies.
inline constexpr std::string_view kMarkVariable = "DROVER_MARK";

/// What a slot stores about its attempt, from before the start until the result is acknowledged.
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
  /// The scratch folder holds results, and the job will not run again to remake them.
  bool must_rescue_scratch = false;
  bool is_suspended = false;  ///< While it is suspended, other jobs may use its processors.
  Resources resources;
  bool has_steps = false;  ///< The slot then has a file with their records.
  DROVER_FIELDS(attempt, incarnation, mark, may_have_started, session, result, devices, owner,
                scratch, cgroup, must_rescue_scratch, is_suspended, resources, has_steps)
};

/// What a supervisor needs to know about its node and its cluster.
struct NodeContext {
  std::string node;
  std::string server;
  std::string server_address;  ///< It is empty in a personal cluster.
  std::string folder;
  std::string kept;
  std::string home;  ///< This and `shell` belong to the agent's own user.
  std::string shell;
  uint64_t open_files = 0;  ///< The limit on open files before the agent raised its own.
  bool has_gpus = false;
  Enforcement enforcement;
  JobRules rules;
  NodeSettings node_settings;
  bool is_desktop = false;
  std::vector<Gpu> gpus;
  /// Whether the agent can read usage samples. An agent of release 0.1.0 cannot, and during an
  /// upgrade it starts supervisors of the new release.
  bool takes_samples = false;
  bool takes_steps = false;  ///< The same, for the records of steps.
  DROVER_FIELDS(node, server, server_address, folder, kept, home, shell, open_files, has_gpus,
                enforcement, rules, node_settings, is_desktop, gpus, takes_samples, takes_steps)
};

/// Jobs on a desktop run at the lowest priority, so they get only the time that the owner leaves.
/// That is also how their load is told apart from the owner's.
inline constexpr uint32_t kDesktopNice = 19;

/// How long rerunnable attempts may run without hearing from the server. When the lease ends they
/// are frozen, because the server may then start them on another node.
struct Lease {
  /// On the clock of os::since_boot(). It is absent if the lease never ends.
  std::optional<Uptime> end = Uptime{};
  DROVER_FIELDS(end)
};

/// All that a supervisor needs to run one attempt.
struct Assignment {
  SlotRecord record;
  LaunchOrder order;
  NodeContext context;
  Lease lease;
  /// The name that the scratch folder should have, which is the same on all of the job's nodes.
  std::string common_scratch;
  DROVER_FIELDS(record, order, context, lease, common_scratch)
};

/// A PreemptOrder, with the processors that the job is to use. A job that is resumed may find its
/// old ones taken.
struct PreemptionUpdate {
  PreemptOrder order;
  std::vector<uint32_t> cpus;
  DROVER_FIELDS(order, cpus)
};

/// Whether a desktop's owner is there. Each update replaces the last.
struct OwnerUpdate {
  OwnerPresence owner = OwnerPresence::away;
  Duration checkpoint_time{};
  DROVER_FIELDS(owner, checkpoint_time)
  bool operator==(const OwnerUpdate&) const = default;
};

using ToSupervisor = std::variant<Assignment, StopOrder, Lease, PreemptionUpdate, SignalOrder,
                                  OwnerUpdate, MemoryShortage>;
using FromSupervisor = std::variant<AttemptResult, AttemptReady, UsageSample, StepReport>;

/// Fills in all placeholders except those that differ between systems, which are the home, the
/// shell, the programs and the node's files.
Placeholders placeholders_of(const Assignment& assignment);

/// Drover's own variables for a job, on every system. One with an empty value does not apply. It
/// must be unset, so that it is not inherited from a job that submitted this one.
std::vector<std::pair<std::string_view, std::string>> own_variables(const Assignment& assignment,
                                                                    const Placeholders& values);

/// The node's GPUs, as the job's own processes number them.
std::vector<Gpu> gpus_for_job(const Assignment& assignment);
/// The variables that show a job its own GPUs, on a node that has any. A site's scripts run outside
/// the job's cgroup, and so see all of them.
std::vector<std::pair<std::string_view, std::string>> gpu_variables(const Assignment& assignment,
                                                                    bool is_in_job = true);

/// The folder on this node in which the attempt's output waits for delivery.
os::Path kept_folder(const NodeContext& context, const SlotRecord& record);

/// How many processes and threads the job may have at once on this node.
uint32_t process_limit(const Assignment& assignment);

}  // namespace drover
