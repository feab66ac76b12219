#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/ids.hpp"
#include "core/base/units.hpp"
#include "core/model/common/access.hpp"
#include "core/model/common/credentials.hpp"
#include "core/model/common/interruption.hpp"
#include "core/model/common/node_rules.hpp"
#include "core/model/common/resources.hpp"
#include "core/model/policy/budget.hpp"
#include "core/model/policy/reservation.hpp"

namespace drover {

struct NodeRecord;

// A site's scheduling policy, as drover.toml gives it. docs/admin/policy.md explains each part.

/// The quantities by which running jobs can be limited.
enum class LimitedResource : uint8_t { jobs, cores, memory, gpus, nodes, kCount };
inline constexpr std::array kLimitedResources = {LimitedResource::jobs, LimitedResource::cores,
                                                 LimitedResource::memory, LimitedResource::gpus,
                                                 LimitedResource::nodes};
/// Returns text such as "3 jobs" or "8G of memory".
std::string describe(LimitedResource measure, uint64_t amount);

/// An amount of each limited resource. GPUs are in hundredths.
struct Load {
  std::array<uint64_t, kLimitedResources.size()> amounts{};
  Cost cost;  ///< What is set aside from a budget.

  uint64_t& operator[](LimitedResource measure) { return amounts.at(value_of(measure)); }
  uint64_t operator[](LimitedResource measure) const { return amounts.at(value_of(measure)); }
  bool operator==(const Load&) const = default;
  [[nodiscard]] bool is_within(const Load& room) const {
    return cost <= room.cost && std::ranges::equal(amounts, room.amounts, std::less_equal{});
  }
  void add(const Resources& resources, uint64_t times = 1);
};
/// For a job whose pieces may share nodes, this has the fewest nodes that it could take.
Load load_of(const Footprint& job);

struct Limit {
  static constexpr uint64_t kNone = std::numeric_limits<uint64_t>::max();

  uint64_t soft = kNone;
  uint64_t hard = kNone;
  DROVER_FIELDS(soft, hard)
  bool operator==(const Limit&) const = default;
};

/// A pass first schedules the jobs that are within their soft limits. What they leave goes to jobs
/// that are only within their hard limits.
enum class LimitTier : uint8_t { soft, hard };

struct Limits {
  std::array<Limit, value_of(LimitedResource::nodes)> running;
  Limit queued;
  Limit nodes;  ///< It is not in `running`, whose length is part of the encoding.
  DROVER_FIELDS(running, queued, nodes)
  bool operator==(const Limits&) const = default;

  Limit& operator[](LimitedResource measure) {
    return measure == LimitedResource::nodes ? nodes : running.at(value_of(measure));
  }
  const Limit& operator[](LimitedResource measure) const {
    return measure == LimitedResource::nodes ? nodes : running.at(value_of(measure));
  }
  /// The limit, in the units of a Load.
  [[nodiscard]] uint64_t bound(LimitedResource measure, LimitTier tier) const {
    const uint64_t most = tier == LimitTier::soft ? (*this)[measure].soft : (*this)[measure].hard;
    return measure == LimitedResource::gpus && most < Limit::kNone / kWholeGpu ? most * kWholeGpu
                                                                               : most;
  }
};

/// The fraction of its parent's usage that a branch of the fairshare tree should get. For an exact
/// target, the floor and the ceiling are equal.
struct ShareTarget {
  double floor = 0;
  double ceiling = 1;
  DROVER_FIELDS(floor, ceiling)
};

/// The policy for the jobs of one user, group, account, queue or QOS.
struct JobPolicy {
  int32_t priority = 0;
  Limits limits;
  /// If this is absent, it gets an equal part of what the others leave.
  std::optional<ShareTarget> share;
  std::string parent;           ///< The account above this one. Only accounts have a parent.
  std::optional<People> allow;  ///< Who may use an account or QOS. If this is absent, everyone may.
  std::string default_account;
  std::string default_qos;
  /// The queues that this queue preempts, or the QOSes that this QOS preempts.
  std::vector<std::string> preempts;
  Preemption when_preempted = Preemption::requeue;
  Duration preempt_grace = std::chrono::seconds(30);
  bool has_budget = false;  ///< The jobs of this account are paid for from its deposits.
  DROVER_FIELDS(priority, limits, share, parent, allow, default_account, default_qos, preempts,
                when_preempted, preempt_grace, has_budget)
};

/// The name of the section that applies to every credential without a section of its own.
inline constexpr std::string_view kEveryOther = "*";

/// The section of drover.toml for one user, group, account or QOS.
struct Section {
  Credential kind = Credential::user;
  std::string name;
  JobPolicy job_policy;
  DROVER_FIELDS(kind, name, job_policy)
};

inline constexpr Duration kDefaultGrace = std::chrono::seconds(5);

struct UserLimits {
  std::string user;
  Limits limits;
  DROVER_FIELDS(user, limits)
};

struct QueueConfig {
  std::string name;
  JobPolicy job_policy;
  Limits user_limits;  ///< These apply to each user's jobs in this queue.
  uint32_t default_cores = 1;
  std::optional<Bytes> default_memory;
  std::optional<Duration> default_time;
  Duration grace = kDefaultGrace;
  std::optional<uint32_t> max_cores;
  std::optional<Bytes> max_memory;
  std::optional<Duration> max_time;
  std::optional<uint32_t> max_jobs;
  std::optional<uint32_t> max_jobs_per_user;
  std::optional<People> allow;  ///< If this is absent, everyone may use the queue.
  People deny;
  Overrun overrun = Overrun::kill;
  /// How long an overrunning job may run, as a multiple of its own time limit.
  double overrun_cap = 2;
  std::optional<Warning> warning;
  std::optional<Checkpointing> checkpoint;
  std::vector<UserLimits> limits_by_user;  ///< These replace `user_limits` for the named users.
  bool is_enabled = true;                  ///< It accepts jobs.
  bool is_started = true;                  ///< Its jobs may start.
  /// If this is set, it is a routing queue, which hands each job to the first of these queues that
  /// admits it.
  std::optional<std::vector<std::string>> routes;
  bool is_routed_only = false;
  std::optional<uint32_t> min_cores;
  std::optional<Bytes> min_memory;
  std::optional<Duration> min_time;
  std::optional<uint32_t> min_nodes;
  std::optional<uint32_t> max_nodes;
  std::optional<uint32_t> max_array_size;
  std::optional<uint32_t> max_array_running;
  std::vector<std::string> properties;  ///< Every node that its jobs get must have these.
  bool is_exclusive = false;
  bool packs_nodes = false;
  Duration listed_for = std::chrono::minutes(5);  ///< How long an ended job counts as recent.
  bool scavenges = false;                         ///< Its rerunnable jobs may run on desktops.
  bool sets_grace = false;  ///< The site has chosen `grace`, so it goes before a job's default.
  std::optional<Bytes> default_memory_per_core;
  double rate = 1;  ///< Multiplies the cost of its jobs.
  DROVER_FIELDS(name, job_policy, user_limits, default_cores, default_memory, default_time, grace,
                max_cores, max_memory, max_time, max_jobs, max_jobs_per_user, allow, deny, overrun,
                overrun_cap, warning, checkpoint, limits_by_user, is_enabled, is_started, routes,
                is_routed_only, min_cores, min_memory, min_time, min_nodes, max_nodes,
                max_array_size, max_array_running, properties, is_exclusive, packs_nodes,
                listed_for, scavenges, sets_grace, default_memory_per_core, rate)

  [[nodiscard]] std::optional<uint64_t> max_running() const;
  /// Returns the longest that a job with this time limit may run if it is allowed to overrun.
  [[nodiscard]] Duration longest_time(Duration limit) const;
};

/// The order in which jobs start, and how jobs may be backfilled.
enum class Discipline : uint8_t { fcfs, easy, conservative, adaptive, kCount };
inline constexpr std::array<std::string_view, value_of(Discipline::kCount)> kDisciplineNames = {
    "fcfs", "easy", "conservative", "adaptive"};

/// Which nodes are preferred when several have room for a job.
enum class PlacementPolicy : uint8_t { pack, spread, smallest, nearest, kCount };
inline constexpr std::array<std::string_view, value_of(PlacementPolicy::kCount)> kPlacementNames = {
    "pack", "spread", "smallest", "nearest"};

/// A job's priority is a sum of several parts. These give the points for one unit of each part.
struct Weights {
  double wait = 1;  ///< For each minute of waiting.
  double expansion = 0;
  std::array<double, kCredentials.size()> credentials = {1000, 1000, 1000, 1000, 1000};
  double size = 0;  ///< For each core.
  double fairshare = 100'000;
  double boost = 1;
  double deadline = 0;
  double prediction = 3400;
  DROVER_FIELDS(wait, expansion, credentials, size, fairshare, boost, deadline, prediction)
};

struct FairshareRules {
  Duration half_life = std::chrono::days(7);
  std::optional<Bytes> memory_per_core;
  double cores_per_gpu = 0;
  /// The points for each percentage point of the total usage by which a credential falls short of
  /// its target.
  std::array<double, kCredentials.size()> target_points{};
  DROVER_FIELDS(half_life, memory_per_core, cores_per_gpu, target_points)

  [[nodiscard]] bool has_flat_targets() const { return target_points != decltype(target_points){}; }
};

/// One set of limits that a job counts against. It is that of one credential or, if `user` is set,
/// that of the user within a queue.
struct LimitRule {
  Credential kind = Credential::user;
  std::string name;
  std::string user;
  const Limits* limits = nullptr;
  bool operator==(const LimitRule&) const = default;

  /// Returns text such as "user ann" or "user ann in queue short".
  [[nodiscard]] std::string subject() const;
};

/// What the server's configuration adds to a node's own description of itself.
struct NodeConfig {
  std::string name;               ///< In Policy::node_patterns, it is a constraint.
  std::optional<uint32_t> cores;  ///< The most cores that the node may offer.
  uint32_t gpus = 0;              ///< The number that it is expected to have, until it joins.
  std::vector<std::string> properties;
  std::optional<Bytes> memory;  ///< The most that it may offer.
  NamedAmounts resources;
  NodeRules rules;
  std::string pool;
  DROVER_FIELDS(name, cores, gpus, properties, memory, resources, rules, pool)
  bool operator==(const NodeConfig&) const = default;

  /// Takes each setting that `stronger` has. Properties add up.
  void override_by(const NodeConfig& stronger);
};

/// Nodes that are started for waiting jobs, and stopped when they are idle.
struct PoolConfig {
  std::string name;
  // These are commands, to which the names of nodes are added.
  std::vector<std::string> start;
  std::vector<std::string> stop;
  std::vector<std::string> check;  ///< It prints those of the nodes that are gone. It is optional.
  Duration idle_time = std::chrono::minutes(10);
  Duration wake_time = std::chrono::minutes(2);
  Duration give_up_after = std::chrono::minutes(15);
  Duration check_interval = std::chrono::seconds(30);
  uint32_t keep = 0;  ///< This many are kept awake.
  /// A node is made by `start`, and `stop` ends it with all that runs on it.
  bool is_disposable = false;
  std::optional<Duration> lifetime;  ///< The longest job that a new node could take.
  DROVER_FIELDS(name, start, stop, check, idle_time, wake_time, give_up_after, check_interval, keep,
                is_disposable, lifetime)
};

/// All of the configuration that may apply to one node.
struct NodeSections {
  std::vector<NodeConfig> patterns;
  NodeConfig own;
  std::vector<PoolConfig> pools;
  DROVER_FIELDS(patterns, own, pools)

  /// Merges the sections for a node that describes itself so.
  [[nodiscard]] NodeConfig merged_for(const NodeRecord& node) const;
};

/// Says that the store was restored from a backup. No job starts until an operator has reviewed it.
struct Restoration {
  Time backup;
  JobNumber last_job{};  ///< The last job that the backup knows.
  DROVER_FIELDS(backup, last_job)
};

/// The section of the configuration that stands for a Restoration. Only overrides create it.
inline constexpr std::string_view kRestoredKey = "restored";

/// Everything that the scheduling actors know of the configuration.
struct Policy {
  std::vector<QueueConfig> queues = {{.name = "batch"}};
  NamedAmounts licences;
  /// If there is no lease, jobs on a node that is cut off never freeze, and only an operator can
  /// requeue them.
  std::optional<Duration> lease;
  /// How long a job that is launched ahead may wait on its node. Absent: none is launched ahead.
  std::optional<Duration> launch_ahead = Duration(250);
  Discipline discipline = Discipline::easy;
  std::optional<uint32_t> depth;
  PlacementPolicy placement = PlacementPolicy::pack;
  /// The prefixes of the node labels that say which nodes are near each other. The narrowest
  /// grouping comes first.
  std::vector<std::string> nearest_by;
  Weights weights;
  FairshareRules fairshare;
  /// Sorted by kind and name. The policy of a queue is in `queues` instead.
  std::vector<Section> sections;
  std::vector<Reservation> reservations;
  std::vector<NodeConfig> nodes;  ///< Sorted by name.
  JobNumber next_job{};           ///< New jobs get numbers from this one up, or higher.
  bool keeps_accounts = false;
  bool sends_mail = false;
  std::optional<Restoration> restoration;
  std::vector<NodeConfig> node_patterns;  ///< In the order of the file.
  std::vector<PoolConfig> pools;
  Prices prices;
  bool has_single_user_nodes = false;  ///< A node runs the jobs of one user at a time.
  DROVER_FIELDS(queues, licences, lease, discipline, depth, placement, nearest_by, weights,
                fairshare, sections, reservations, nodes, next_job, keeps_accounts, sends_mail,
                restoration, launch_ahead, node_patterns, pools, prices, has_single_user_nodes)

  /// How many waiting jobs may be promised a start time, which backfilled jobs must not delay.
  [[nodiscard]] uint32_t promises() const;
  [[nodiscard]] bool has_fairshare() const {
    return weights.fairshare != 0 || fairshare.has_flat_targets();
  }
  [[nodiscard]] NodeSections node(const std::string& name) const;
  [[nodiscard]] bool has_budget(std::string_view account) const {
    return !account.empty() && job_policy(Credential::account, account).has_budget;
  }
  [[nodiscard]] Prices prices_in(std::string_view queue_name) const;
  /// These two return null if there is nothing of that name.
  [[nodiscard]] const QueueConfig* queue(std::string_view name) const;
  [[nodiscard]] const JobPolicy* section(Credential kind, std::string_view name) const;
  /// Returns the credential's own section, or else the kEveryOther section, or else the defaults.
  [[nodiscard]] const JobPolicy& job_policy(Credential kind, std::string_view name) const;
  [[nodiscard]] std::vector<LimitRule> rules_for(const Credentials& who) const;
};

/// Whether the reservation's access list admits such a job.
bool admits(const Reservation& reservation, const Credentials& who, Duration time_limit);

}  // namespace drover
