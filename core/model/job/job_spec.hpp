#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/common/credentials.hpp"
#include "core/model/common/interruption.hpp"
#include "core/model/common/resources.hpp"
#include "core/model/job/array.hpp"
#include "core/model/job/command.hpp"
#include "core/model/job/dependency.hpp"
#include "core/model/job/environment.hpp"
#include "core/model/job/mail.hpp"
#include "core/model/job/retry_rules.hpp"
#include "core/model/job/sweep.hpp"

namespace drover {

/// A note that a dialect keeps with a job in order to show it again later. The server never
/// interprets one.
struct Label {
  std::string name;
  std::string value;
  bool is_private = false;  ///< Only the job's owner may see it.
  DROVER_FIELDS(name, value, is_private)
};

/// Says what becomes of a job whose attempt ends in certain ways. It applies in place of the job's
/// own number of retries, and also to exit code 0.
struct ExitRule {
  static constexpr uint16_t kSignalled = 256;

  std::vector<uint16_t> endings;  ///< Each is an exit code, or kSignalled plus a signal's number.
  uint32_t retries = 0;  ///< It is queued again until this many of its attempts have been repeated.
  Duration delay{};      ///< How long it then waits before it may start.
  bool holds = false;    ///< With no retry left, it goes on hold and does not end.
  DROVER_FIELDS(endings, retries, delay, holds)
};

/// Another queue in which a job may start, with each part of the job that a queue can decide.
struct QueueChoice {
  uint32_t position = 0;  ///< Its place in the list of queues that the job named.
  std::string queue;
  std::string account;
  std::string qos;
  ResourceRequest resources;
  std::optional<Duration> time_limit;
  std::optional<Duration> grace;
  std::optional<Warning> warning;
  std::optional<Checkpointing> checkpoint;
  std::optional<Overrun> overrun;
  std::optional<Duration> longest_time;
  std::optional<uint32_t> max_running;
  DROVER_FIELDS(position, queue, account, qos, resources, time_limit, grace, warning, checkpoint,
                overrun, longest_time, max_running)
};

/// The detail in the outcome of a job that was cancelled at its JobSpec::start_before.
inline constexpr std::string_view kMissedLatestStart = "cancelled since it had not started in time";

/// A job as it was asked for. Every dialect translates its options into this.
struct JobSpec {
  std::string name;
  /// Empty means the default queue. A submission may name several, as in "a,b". The server then
  /// puts the job in one of them, and the rest in `other_queues`.
  std::string queue;
  std::string account;
  ResourceRequest resources;
  std::optional<Duration> time_limit;
  std::optional<Duration> cpu_limit;
  std::optional<Duration> grace;  ///< The time between SIGTERM and SIGKILL.
  int32_t priority = 0;
  bool hold = false;
  std::optional<Time> start_after;
  std::optional<ArraySpec> array;
  std::vector<Dependency> dependencies;
  uint32_t retries = 0;
  bool rerunnable = true;  ///< Whether it may run again after its node has lost it.
  Command command;
  std::vector<Label> labels;
  std::string group;  ///< The server fills in `group` and `qos` on submission if they are empty.
  std::string qos;
  std::string reservation;
  std::optional<Time> deadline;
  std::optional<Warning> warning;
  std::optional<Checkpointing> checkpoint;
  std::optional<Overrun> overrun;
  /// The longest that it may run, with all extensions of its time limit. Only its queue sets this.
  std::optional<Duration> longest_time;
  Mail mail;
  bool numbers_members = false;  ///< Each member of an array also gets a job number of its own.
  /// The job moves to one of these if it can start there first. Only the server sets this and the
  /// position of `queue` among them.
  std::vector<QueueChoice> other_queues;
  uint32_t queue_position = 0;
  /// The job waits until alterations have added this many more dependencies.
  uint32_t expected_dependencies = 0;
  /// If its dependencies cannot be met, it goes on waiting and is not skipped.
  bool waits_when_impossible = false;
  std::optional<Duration> default_grace;  ///< Applies if neither the job nor its queue sets one.
  std::vector<ExitRule> exit_rules;       ///< The first that lists an attempt's ending applies.
  /// At this time the job, or each of its members, is cancelled unless it is on a node.
  std::optional<Time> start_before;
  std::optional<Sweep> sweep;
  std::optional<RetryRules> retry_rules;
  /// The server replaces {job} in it by the number of the submission's first job.
  std::string campaign;
  std::string step;
  /// Only a submission has these. The server turns them into `dependencies`.
  std::vector<StepDependency> step_dependencies;
  std::optional<Throttle> throttle;
  DROVER_FIELDS(name, queue, account, resources, time_limit, cpu_limit, grace, priority, hold,
                start_after, array, dependencies, retries, rerunnable, command, labels, group, qos,
                reservation, deadline, warning, checkpoint, overrun, longest_time, mail,
                numbers_members, other_queues, queue_position, expected_dependencies,
                waits_when_impossible, default_grace, exit_rules, start_before, sweep, retry_rules,
                campaign, step, step_dependencies, throttle)

  /// The number of members if this is an array, and otherwise 1.
  [[nodiscard]] uint32_t size() const { return array ? array->indexes.size() : 1; }
  [[nodiscard]] bool has_dependencies(bool memberwise) const;
  /// Whether the job as a whole has dependencies, is still to get some, or has to wait its turn.
  [[nodiscard]] bool depends_on_others() const {
    return expected_dependencies > 0 || has_dependencies(false) || throttle;
  }
  [[nodiscard]] bool may_delay_retries() const {
    return !exit_rules.empty() || (retry_rules && retry_rules->delay > Duration(0));
  }
  /// Whether its members take some of their requests from their rows.
  [[nodiscard]] bool varies_by_row() const { return sweep && !sweep->varying.empty(); }
  /// All the queues in which it may start, in the order in which it named them.
  [[nodiscard]] std::vector<std::string> queue_names() const;
  /// The job's present queue, with all that this has decided.
  [[nodiscard]] QueueChoice queue_choice() const;
  /// Exchanges the present queue for that of `other_queues` which has this name.
  void move_to(std::string_view other_queue);
  /// Whether it uses something that an agent of release 0.1.0 would silently leave out.
  [[nodiscard]] bool needs_current_agent() const;
  [[nodiscard]] std::optional<std::string> label(std::string_view called) const;
  /// Returns the value for a bound variable, which is empty if the job does not ask for this.
  [[nodiscard]] std::string text_of(RequestField field) const;
  [[nodiscard]] std::optional<Duration> extended_limit() const {
    return overrun == Overrun::extend ? longest_time : std::nullopt;
  }
  [[nodiscard]] Credentials credentials(const std::string& owner) const {
    return {owner, group, account, queue, qos};
  }
};

/// A job that has been accepted, with its queue's defaults filled in. Only an Alteration changes
/// it.
struct JobDefinition {
  JobNumber number{};
  std::string owner;
  Time submitted;
  JobSpec spec;
  std::string submit_host;
  JobNumber first_of_submission{};  ///< The first job of the same submission.
  uint64_t first_event = 0;
  uint32_t revision = 0;
  /// If the members have their own job numbers, those count up from this one in the order of the
  /// members' indexes.
  std::optional<JobNumber> first_member_number;
  uint32_t dependencies_revision = 0;  ///< The revision in which its dependencies last changed.
  DROVER_FIELDS(number, owner, submitted, spec, submit_host, first_of_submission, first_event,
                revision, first_member_number, dependencies_revision)

  /// Removes everything that other users may not see.
  void redact();
};

/// The leading fields of a JobDefinition, which are much cheaper to decode than all of it.
struct JobOwnership {
  JobNumber number{};
  std::string owner;
  Time submitted;
  DROVER_FIELDS(number, owner, submitted)
};

/// Returns a member's own job number if it has one, and otherwise that of the job or array.
JobNumber number_of(const JobDefinition& job, const JobId& id);

/// What replaces {job} in the name of a campaign.
std::string campaign_name(std::string_view campaign, JobNumber first_of_submission);

/// Checks everything that can be checked without knowing the cluster.
Result<> validate(const JobSpec& spec);

}  // namespace drover
