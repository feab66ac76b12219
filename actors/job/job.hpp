#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <variant>
#include <vector>

#include "actors/job/members.hpp"
#include "core/protocol/messages/outbox.hpp"

namespace drover {

/// Owns the life of one job, or of one array and all its members.
///
/// Each message changes statuses in memory and sends the journal at most one Commit. The messages
/// that follow from the change are sent after that, so the journal always sees a cause before its
/// effects.
class Job {
 public:
  /// Returns nothing if the job is unknown, or has expired from the history.
  static std::optional<Job> load(const JobReader& reader, JobNumber number);

  void handle(const JobMessage& message, Time now, Outbox& out);
  /// Handles a message for a job that cannot be loaded: it refuses commands, and gives offers back.
  static void handle_unknown(const JobMessage& message, Outbox& out);

  /// Whether more messages are expected soon, so that the job is worth keeping in memory.
  [[nodiscard]] bool is_active() const;

 private:
  struct Step;
  /// A member of the array. No index stands for a plain job, or for the array as a whole.
  using Index = std::optional<MemberIndex>;

  Job(const JobReader& reader, JobDefinition definition, JobStatus status, Members members);

  void on(const Offer& offer, Step& step);
  void on(const Preempt& order, Step& step);
  void on(const NodeReport& report, Step& step);
  void on(const NodeReady& ready, Step& step);
  void on(const ReportsDue& due, Step& step);
  void on(const LateFiles& late, Step& step);
  void on(const Settlement& settlement, Step& step);
  void on(const StartQuery& query, Step& step);
  void on(const AttemptBegan& began, Step& step);
  void on(const JobCommand& command, Step& step);
  void on(const JobAlteration& alteration, Step& step);
  void on(const AlterationCommitted& altered, Step& step);
  void on(const Reorder& reorder, Step& step);
  void on(const DesktopSuspension& suspension, Step& step);
  void on(const UnknownAttemptSeen& seen, Step& step);
  void on(const OwnerChange& owner_change, Step& step);
  void on(const StartTimeReached& reached, Step& step);
  void on(const DependenciesMet& met, Step& step);
  void on(const DependencyImpossible& impossible, Step& step);
  void on(const LaunchOutcome& outcome, Step& step);
  void on(const JobRetry& retry, Step& step);
  /// postpone() has done the recalling.
  void on(const RecallLaunches& /*recall*/, Step& /*step*/) {}

  /// Handles one message in one commit.
  void take_step(const JobMessage& message, Time now, Outbox& out);
  /// Sends the attempt to its node, but leaves the job queued until the node has started it.
  void launch_ahead(Index index, const Offer& offer, Step& step);
  /// Keeps a message that could change a queued job, while some launch has been sent ahead, and
  /// recalls those launches. So no other part of the class meets a job that may or may not run.
  bool postpone(const JobMessage& message, Time now, Outbox& out);
  void handle_postponed(Time now, Outbox& out);
  /// The launch that was sent ahead, if the message is about it and takes its start for granted.
  [[nodiscard]] std::optional<LaunchOutcome> start_implied_by(const JobMessage& message) const;
  /// The status of the job or member, if it has been launched ahead.
  [[nodiscard]] const JobStatus* find_launched_ahead(Index index) const;
  [[nodiscard]] std::vector<Index> launched_ahead() const;
  /// Whether the job must take no offer, and so asks for none.
  [[nodiscard]] bool is_being_changed() const {
    return pending_alterations_ > 0 || !postponed_.empty();
  }
  [[nodiscard]] bool is_too_late(Time now) const;

  /// Keeps the message for the next ReportsDue, if it is from one node of a wide attempt. Each
  /// commit holds all of an attempt's shares, so one for each node would cost their square.
  bool defer(const JobMessage& message, Outbox& out);
  /// Skips all the untouched members at once, if the message names them all.
  void skip_untouched(const DependencyImpossible& impossible, Step& step);

  void revive_members(const JobRetry& retry, Step& step);
  /// Keeps the record of the last attempt, and makes the job or member pending.
  static void revive(const JobId& id, JobStatus& job, const Revival& revival, bool holds,
                     Step& step);
  /// Makes the array's own outcome that of a live array again.
  void reopen_array(const JobRetry& retry);
  /// What the job or member may ask for next, if it is to get more memory after a kill for that.
  [[nodiscard]] std::optional<Bytes> more_memory_for(const JobStatus& job) const;
  /// Holds an array in which too many members have failed, once none is launched ahead.
  void hold_if_failing(Step& step);
  /// Adds a charge to the step, under the credentials with which the attempt began.
  void charge(Index index, const JobStatus& attempt, Charge charge, Step& step);

  Result<> apply(const JobCommand& command, Step& step);
  Result<> boost(const JobCommand& command, Step& step);
  /// Cancels, holds or releases whatever the command names.
  Result<> apply_to_live(const JobCommand& command, Step& step);
  /// Signals, requeues, suspends or resumes each running attempt that the command names.
  Result<> apply_to_running(const JobCommand& command, Step& step);
  Result<> apply_to_attempt(Index index, const JobCommand& command, Step& step);
  [[nodiscard]] Result<> check_is_queued(const JobId& id) const;
  /// The job's demand, with the request of this job or member.
  [[nodiscard]] Demand demand_for(const JobId& id) const;
  /// Gives the job a new definition. It cannot start until that is durable.
  void redefine(JobSpec spec, Step& step);
  /// Moves the job to the queue in which the planner has found room for it.
  void move_for(const Offer& offer, Step& step);
  /// Cancels the job, or each of its members, unless it is on a node.
  void cancel_for_late_start(Step& step);
  void end_retry_waits(Time due, Step& step);
  Result<> alter(const JobAlteration& alteration, Step& step);
  /// Refuses a change that the job's running attempts rule out. Returns whether they are to get a
  /// new time limit.
  [[nodiscard]] Result<bool> check_while_running(const JobAlteration& alteration) const;
  /// Lets the members that are on nodes go on as they were defined.
  void keep_revision_of_running(Step& step);
  /// Makes these parts of the request go by the definition, for all that is not on a node.
  void drop_own_requests(const std::vector<std::string>& names, Step& step);
  /// Gives the attempts that are running the definition's new time limit.
  void apply_time_limit(Step& step);
  Result<> change_holds(const JobCommand& command, const std::vector<Index>& named, Step& step);
  /// Records that files which a node had kept have been fetched or delivered.
  Result<> collect(const JobCommand& command, Step& step);
  /// Applies `edit` to the kept files of the job or of one member, even if that has ended. `edit`
  /// returns whether it changed anything.
  using FilesEdit = std::function<bool(JobStatus&)>;
  void change_files(Index index, Step& step, const FilesEdit& edit);
  void change_ended_member(MemberIndex index, JobStatus member, Step& step, const FilesEdit& edit);
  /// Those of the members named by a command that have not ended.
  [[nodiscard]] std::vector<Index> named_by(const Control& control) const;
  /// Applies `edit` to the job, or to the array and each of its live members.
  void change_all(Step& step, const std::function<void(JobStatus&)>& edit);
  void cancel(Index index, const Outcome& why, std::optional<Duration> grace, Step& step);
  /// Cancels the job, or each of its members, if it is in one of these states.
  void cancel_all(const Outcome& why, std::optional<Duration> grace, Step& step,
                  StateSet states = kAllStates);
  /// Works out again whether the job and its members are held, waiting or queued.
  void refresh_pending(Step& step);

  /// The status of the job or member that is on a node in this attempt. It is null for any attempt
  /// but the current one.
  JobStatus* find_running(const AttemptId& attempt);
  /// The status of a plain job or of a member. It is null if that has ended or does not exist.
  JobStatus* find(Index index);
  /// Applies `edit` to the status that find() returns, if there is one, and adds the change to the
  /// step's commit.
  template <class Edit>
  void change(Index index, Step& step, const Edit& edit);
  [[nodiscard]] Time eligible_since() const {
    return status_.queued_since.value_or(definition_.submitted);
  }

  /// Adds the change in the job as a whole to the step's commit.
  void record(const JobStatus& before, Step& step);
  void update_demand(const JobStatus& before, const Step& step, Outbox& out);
  /// Sends the step's commit, and then the messages that follow from it.
  void publish(const JobStatus& before, Step& step, Outbox& out);

  const JobReader* reader_;
  JobDefinition definition_;
  JobStatus status_;
  Members members_;
  /// Ended members whose kept files have changed. They are kept here because the store may not
  /// have that change yet.
  std::map<MemberIndex, JobStatus> collected_;
  /// The nodes of each parallel attempt that are ready. This is not stored, because the nodes say
  /// it again after a restart.
  std::map<AttemptId, std::set<std::string>> ready_nodes_;
  std::vector<std::variant<NodeReport, NodeReady>> deferred_;
  /// The credentials of the revisions that running members keep. The store may not have those yet.
  std::map<uint32_t, Credentials> earlier_credentials_;
  std::vector<JobMessage> postponed_;
  /// The alterations for which no AlterationCommitted has come yet. Nodes read the definition from
  /// the store, so the job must not start while there are any.
  uint32_t pending_alterations_ = 0;
  /// The allocation with which the job will start once its move to another queue is durable.
  std::unique_ptr<Allocation> held_offer_;
};

/// Refuses everyone except the job's owner and operators.
Result<> check_may_change(const Caller& caller, const JobDefinition& job);

/// What the job asks of the planner, with the number of attempts that it could start now.
Demand demand_of(const JobDefinition& definition, const JobStatus& status);
/// The same, but with the request of one of its members.
Demand demand_of(const JobDefinition& definition, JobStatus status, const OwnRequest& request);

/// The message that puts the job's current attempt on the node at `position` in its allocation.
Launch launch_of(const JobId& id, const std::string& owner, const JobStatus& status,
                 size_t position);

/// The order that brings the job's nodes up to date with a suspension, an eviction or a new time
/// limit. There is none if nothing of that kind has happened since the launch.
std::optional<PreemptOrder> preempt_order_of(const JobId& id, const JobStatus& status);

}  // namespace drover
