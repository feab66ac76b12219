// The requests about nodes, queues, reservations, the configuration and the store, with their
// responses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/common/servers.hpp"
#include "core/model/history/accounting.hpp"
#include "core/model/node/node_record.hpp"
#include "core/model/policy/configuration.hpp"
#include "core/model/policy/demand.hpp"
#include "core/model/policy/policy_views.hpp"
#include "core/model/status/job_status.hpp"

namespace drover {

/// Asks for the state of all queues and nodes.
struct DescribeCluster {};

struct QueueView {
  QueueConfig config;
  bool is_default = false;
  StateCounts jobs;
  DROVER_FIELDS(config, is_default, jobs)
};

/// A job that runs on a node, and the cores that it has there.
struct Occupant {
  JobId job;
  uint32_t cores = 0;
  DROVER_FIELDS(job, cores)
};

struct NodeView {
  NodeRecord record;
  Resources used;
  uint32_t jobs = 0;
  std::vector<Occupant> occupants;  ///< This is empty if the caller may not see others' jobs.
  DROVER_FIELDS(record, used, jobs, occupants)
};

struct ClusterView {
  Time server_started;
  std::vector<QueueView> queues;
  std::vector<NodeView> nodes;
  std::optional<Error> refusal;  ///< Why submissions are being refused, if they are.
  /// The store cannot be written, so nothing can change and no node can join.
  bool is_read_only = false;
  NamedAmounts licences;
  NamedAmounts licences_used;
  Time now;
  std::string release;
  std::optional<Restoration> restoration;
  ServersView servers;
  DROVER_FIELDS(server_started, queues, nodes, refusal, is_read_only, licences, licences_used, now,
                release, restoration, servers)
};

enum class NodeAction : uint8_t {
  drain,
  resume,
  abandon,  ///< The operator vouches that nothing runs on it any more.
  remove,
  annotate,
  reboot,  ///< Drains it, reboots it once it is empty, and then resumes it.
  kCount
};

struct ManageNode {
  NodeAction action = NodeAction::drain;
  std::string node;
  std::string note;
  uint32_t at_once = 4;  ///< How many nodes may be rebooting at one time.
  DROVER_FIELDS(action, node, note, at_once)
};

/// Makes a reservation, or removes the one of that name. The response lists that reservation alone.
struct Reserve {
  Reservation reservation;
  /// Reserves only this many of the nodes, choosing those that are free soonest.
  std::optional<uint32_t> count;
  bool removes = false;
  DROVER_FIELDS(reservation, count, removes)
};

struct ListReservations {};

/// Asks for the fairshare targets and usage.
struct ListShares {};

/// Asks for the queued jobs in order of priority.
struct ListRanking {};

/// Asks for the queued jobs that a limit keeps from starting.
struct ListBlocked {};

struct BlockedJobs {
  std::vector<JobNumber> jobs;
  DROVER_FIELDS(jobs)
};

/// Asks what a job with these credentials could start with now.
struct ListBackfillWindows {
  Credentials who;
  DROVER_FIELDS(who)
};

/// Has the server read drover.toml again.
struct Reload {};

/// Overrides settings of drover.toml. It takes effect as a whole or not at all.
struct Configure {
  std::vector<Override> changes;
  /// These keys, and all keys under them, go back to what the file says.
  std::vector<SettingKey> resets;
  /// Lets jobs start after a restoration, once an operator has seen which of them may run again.
  bool ends_review = false;
  DROVER_FIELDS(changes, resets, ends_review)
};

struct Reloaded {
  /// The keys that have changed, but take effect only at a restart.
  std::vector<std::string> awaiting_restart;
  std::vector<std::string> warnings;
  DROVER_FIELDS(awaiting_restart, warnings)
};

struct ListSettings {};

struct Configuration {
  std::vector<Setting> settings;
  DROVER_FIELDS(settings)
};

/// Counts another scheduler's ended jobs for fairshare and run-time predictions. Jobs that ended no
/// later than the last one imported are skipped, so an import can be repeated.
struct ImportPastJobs {
  std::vector<PastJob> jobs;  ///< In the order of their ends.
  DROVER_FIELDS(jobs)
};

struct PastJobsImported {
  uint64_t jobs = 0;
  DROVER_FIELDS(jobs)
};

/// Has the server put a copy of its store in its folder, for a backup.
struct TakeSnapshot {};

/// Has the leader hand over to a standby. The answer comes from the new leader, to which the
/// request is repeated, or from the old one if the standby has not taken over.
struct SwitchLeader {
  std::string successor;
  DROVER_FIELDS(successor)
};

}  // namespace drover
