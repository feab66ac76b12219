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
#include "core/model/common/interruption.hpp"
#include "core/model/common/resources.hpp"
#include "core/model/policy/reservation.hpp"

namespace drover {

// A site's scheduling policy, as drover.toml gives it. docs/admin/policy.md explains each part.

enum class Credential : uint8_t { user, group, account, queue, qos, kCount };
inline constexpr std::array kCredentials = {
    Credential::user, Credential::group, Credential::account, Credential::queue, Credential::qos};
std::string_view to_string(Credential kind);

/// In whose name a job runs. One that does not apply is empty.
struct Credentials {
  std::string user;
  std::string group;
  std::string account;
  std::string queue;
  std::string qos;
  DROVER_FIELDS(user, group, account, queue, qos)
  auto operator<=>(const Credentials&) const = default;

  [[nodiscard]] const std::string& of(Credential kind) const;
};

/// What running jobs can be limited by.
enum class LimitedResource : uint8_t { jobs, cores, memory, gpus, kCount };
inline constexpr std::array kLimitedResources = {LimitedResource::jobs, LimitedResource::cores,
                                                 LimitedResource::memory, LimitedResource::gpus};
/// "3 jobs", "8G of memory".
std::string describe(LimitedResource measure, uint64_t amount);

/// So much of each measure.
struct Load {
  std::array<uint64_t, kLimitedResources.size()> amounts{};

  uint64_t& operator[](LimitedResource measure) { return amounts.at(value_of(measure)); }
  uint64_t operator[](LimitedResource measure) const { return amounts.at(value_of(measure)); }
  bool operator==(const Load&) const = default;
  [[nodiscard]] bool is_within(const Load& room) const {
    return std::ranges::equal(amounts, room.amounts, std::less_equal{});
  }
  void add(const Resources& resources, uint64_t times = 1);
};
Load load_of(const Footprint& job);

struct Limit {
  static constexpr uint64_t kNone = std::numeric_limits<uint64_t>::max();

  uint64_t soft = kNone;
  uint64_t hard = kNone;
  DROVER_FIELDS(soft, hard)
  bool operator==(const Limit&) const = default;
};

struct Limits {
  std::array<Limit, kLimitedResources.size()> running;
  Limit queued;
  DROVER_FIELDS(running, queued)
  bool operator==(const Limits&) const = default;

  Limit& operator[](LimitedResource measure) { return running.at(value_of(measure)); }
  const Limit& operator[](LimitedResource measure) const { return running.at(value_of(measure)); }
};

/// The part of its parent's usage that is due to a branch of the fairshare tree. A target has equal
/// ends.
struct ShareTarget {
  double floor = 0;
  double ceiling = 1;
  DROVER_FIELDS(floor, ceiling)
};

/// How the jobs of one user, group, account, queue or QOS are treated.
struct Treatment {
  int32_t priority = 0;
  Limits limits;
  std::optional<ShareTarget> share;  ///< Absent: an equal part of what is left.
  std::string parent;                ///< Of an account.
  std::optional<People> allow;       ///< Who may use an account or QOS. Absent: everyone.
  std::string default_account;
  std::string default_qos;
  std::vector<std::string> preempts;  ///< Others of its own kind.
  Preemption when_preempted = Preemption::requeue;
  Duration preempt_grace = std::chrono::seconds(30);
  DROVER_FIELDS(priority, limits, share, parent, allow, default_account, default_qos, preempts,
                when_preempted, preempt_grace)
};

/// Stands for each one that has no section of its own.
inline constexpr std::string_view kEveryOther = "*";

struct Section {
  Credential kind = Credential::user;
  std::string name;
  Treatment treatment;
  DROVER_FIELDS(kind, name, treatment)
};

inline constexpr Duration kDefaultGrace = std::chrono::seconds(5);

struct UserLimits {
  std::string user;
  Limits limits;
  DROVER_FIELDS(user, limits)
};

struct QueueConfig {
  std::string name;
  Treatment treatment;
  Limits user_limits;  ///< On each user's jobs in this queue.
  uint32_t default_cores = 1;
  std::optional<Bytes> default_memory;
  std::optional<Duration> default_time;
  Duration grace = kDefaultGrace;
  std::optional<uint32_t> max_cores;
  std::optional<Bytes> max_memory;
  std::optional<Duration> max_time;
  std::optional<uint32_t> max_jobs;
  std::optional<uint32_t> max_jobs_per_user;
  std::optional<People> allow;  ///< Absent: everyone.
  People deny;
  Overrun overrun = Overrun::kill;
  double overrun_cap = 2;  ///< In multiples of a job's own limit.
  std::optional<Warning> warning;
  std::optional<Checkpointing> checkpoint;
  std::vector<UserLimits> limits_by_user;  ///< In place of `user_limits`.
  bool is_enabled = true;                  ///< It accepts jobs.
  bool is_started = true;                  ///< Its jobs may start.
  /// Makes it a routing queue, which hands each job to the first of these that admits it.
  std::optional<std::vector<std::string>> routes;
  bool is_routed_only = false;
  std::optional<uint32_t> min_cores;
  std::optional<Bytes> min_memory;
  std::optional<Duration> min_time;
  std::optional<uint32_t> min_nodes;
  std::optional<uint32_t> max_nodes;
  std::optional<uint32_t> max_array_size;
  std::optional<uint32_t> max_array_running;
  std::vector<std::string> properties;  ///< Of every node that its jobs get.
  bool is_exclusive = false;
  bool packs_nodes = false;
  Duration listed_for = std::chrono::minutes(5);  ///< How long an ended job counts as recent.
  bool scavenges = false;  ///< Those of its jobs that may run again may go to desktops.
  DROVER_FIELDS(name, treatment, user_limits, default_cores, default_memory, default_time, grace,
                max_cores, max_memory, max_time, max_jobs, max_jobs_per_user, allow, deny, overrun,
                overrun_cap, warning, checkpoint, limits_by_user, is_enabled, is_started, routes,
                is_routed_only, min_cores, min_memory, min_time, min_nodes, max_nodes,
                max_array_size, max_array_running, properties, is_exclusive, packs_nodes,
                listed_for, scavenges)

  [[nodiscard]] std::optional<uint64_t> max_running() const;
  /// How long a job with this limit may run, if it is not killed at the limit.
  [[nodiscard]] Duration longest_time(Duration limit) const;
};

enum class Discipline : uint8_t { fcfs, easy, conservative, adaptive, kCount };
inline constexpr std::array<std::string_view, value_of(Discipline::kCount)> kDisciplineNames = {
    "fcfs", "easy", "conservative", "adaptive"};

enum class PlacementPolicy : uint8_t { pack, spread, smallest, nearest, kCount };
inline constexpr std::array<std::string_view, value_of(PlacementPolicy::kCount)> kPlacementNames = {
    "pack", "spread", "smallest", "nearest"};

/// Points for each unit of a priority's parts.
struct Weights {
  double wait = 1;  ///< A minute.
  double expansion = 0;
  std::array<double, kCredentials.size()> credentials = {1000, 1000, 1000, 1000, 1000};
  double size = 0;  ///< A core.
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
  /// For each percentage point of all usage by which a credential falls short of its target.
  std::array<double, kCredentials.size()> target_points{};
  DROVER_FIELDS(half_life, memory_per_core, cores_per_gpu, target_points)

  [[nodiscard]] bool has_flat_targets() const { return target_points != decltype(target_points){}; }
};

/// Limits that count a job: those of one credential or, with `user`, of that user in a queue.
struct LimitRule {
  Credential kind = Credential::user;
  std::string name;
  std::string user;
  const Limits* limits = nullptr;
  bool operator==(const LimitRule&) const = default;

  /// "user ann", or "user ann in queue short".
  [[nodiscard]] std::string subject() const;
};

/// What the server adds to a node's own account of itself.
struct NodeConfig {
  std::string name;
  std::optional<uint32_t> cores;  ///< The most that it may offer.
  uint32_t gpus = 0;              ///< Expected of it until it joins.
  std::vector<std::string> properties;
  DROVER_FIELDS(name, cores, gpus, properties)
  bool operator==(const NodeConfig&) const = default;
};

/// The store came from a backup, and nothing starts until an operator has reviewed that.
struct Restoration {
  Time backup;
  JobNumber last_job{};  ///< In the backup.
  DROVER_FIELDS(backup, last_job)
};

/// The section of the configuration, made by overrides, that stands for a Restoration.
inline constexpr std::string_view kRestoredKey = "restored";

/// All that the scheduling actors know of the configuration.
struct Policy {
  std::vector<QueueConfig> queues = {{.name = "batch"}};
  NamedAmounts licences;
  std::optional<Duration> lease;  ///< Absent: nothing freezes, and only an operator requeues.
  Discipline discipline = Discipline::easy;
  std::optional<uint32_t> depth;
  PlacementPolicy placement = PlacementPolicy::pack;
  std::vector<std::string> nearest_by;  ///< How labels start, the narrowest first.
  Weights weights;
  FairshareRules fairshare;
  std::vector<Section> sections;  ///< In order of kind and name. Queues have theirs above.
  std::vector<Reservation> reservations;
  std::vector<NodeConfig> nodes;  ///< In order of name.
  JobNumber next_job{};           ///< Numbering goes on from here at the least.
  bool keeps_accounts = false;
  bool sends_mail = false;
  std::optional<Restoration> restoration;
  DROVER_FIELDS(queues, licences, lease, discipline, depth, placement, nearest_by, weights,
                fairshare, sections, reservations, nodes, next_job, keeps_accounts, sends_mail,
                restoration)

  /// How many waiting jobs may hold a promise.
  [[nodiscard]] uint32_t promises() const;
  [[nodiscard]] bool has_fairshare() const {
    return weights.fairshare != 0 || fairshare.has_flat_targets();
  }
  /// One that adds nothing, if the node has no section.
  [[nodiscard]] NodeConfig node(const std::string& name) const;
  /// These two give null if there is none of that name.
  [[nodiscard]] const QueueConfig* queue(std::string_view name) const;
  [[nodiscard]] const Treatment* section(Credential kind, std::string_view name) const;
  /// Its own section, or that for every other, or the defaults.
  [[nodiscard]] const Treatment& treatment(Credential kind, std::string_view name) const;
  [[nodiscard]] std::vector<LimitRule> rules_for(const Credentials& who) const;
};

/// Whether the reservation's access list lets such a job in.
bool admits(const Reservation& reservation, const Credentials& who, Duration time_limit);

}  // namespace drover
