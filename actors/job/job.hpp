#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "actors/job/members.hpp"
#include "core/protocol/outbox.hpp"

namespace drover {

/// Owns the life of one job, or of one array and all its members.
///
/// Each message changes statuses in memory and sends the journal one Commit; only then does it
/// send the messages that follow from the change. So the journal sees causes before effects.
class Job {
 public:
  /// Nothing if the job is unknown, or has expired from history.
  static std::optional<Job> load(const JobReader& reader, JobNumber number);

  void handle(const JobMessage& message, Time now, Outbox& out);
  /// Answers for a job that cannot be loaded.
  static void handle_unknown(const JobMessage& message, Outbox& out);

  /// Whether more messages are due soon, so that it is worth keeping in memory.
  [[nodiscard]] bool is_active() const;

 private:
  struct Step;
  using Index = std::optional<MemberIndex>;

  Job(const JobReader& reader, JobDefinition definition, JobStatus status, Members members);

  void on(const Offer& offer, Step& step);
  void on(const Preempt& order, Step& step);
  void on(const NodeReport& report, Step& step);
  void on(const NodeReady& ready, Step& step);
  void on(const StartQuery& query, Step& step);
  void on(const AttemptBegan& began, Step& step);
  void on(const JobCommand& command, Step& step);
  void on(const JobAlteration& revision, Step& step);
  void on(const AlterationCommitted& altered, Step& step);
  void on(const Reorder& reorder, Step& step);
  void on(const DesktopSuspension& suspension, Step& step);
  void on(const UnknownAttemptSeen& seen, Step& step);
  void on(const OwnerChange& owner_change, Step& step);
  void on(const StartTimeReached& reached, Step& step);
  void on(const DependenciesMet& met, Step& step);
  void on(const DependencyImpossible& impossible, Step& step);

  Result<> apply(const JobCommand& command, Step& step);
  Result<> boost(const JobCommand& command, Step& step);
  Result<> apply_to_live(const JobCommand& command, Step& step);
  Result<> apply_to_running(const JobCommand& command, Step& step);
  Result<> apply_to_attempt(Index index, const JobCommand& command, Step& step);
  [[nodiscard]] Result<> check_is_queued(const JobId& id) const;
  Result<> alter(const JobAlteration& revision, Step& step);
  void apply_time_limit(Step& step);
  Result<> change_holds(const JobCommand& command, const std::vector<Index>& named, Step& step);
  Result<> collect(const JobCommand& command, Step& step);
  void collect_member(MemberIndex index, JobStatus member, const Control& control, Step& step);
  /// The live members that a command names. No index stands for the job as a whole.
  [[nodiscard]] std::vector<Index> named_by(const Control& control) const;
  /// Applies `edit` to the job, or to the array and each of its live members.
  void change_all(Step& step, const std::function<void(JobStatus&)>& edit);
  void cancel(Index index, const Outcome& why, std::optional<Duration> grace, Step& step);
  void cancel_all(const Outcome& why, std::optional<Duration> grace, Step& step);
  void refresh_pending(Step& step);

  /// The live status of the job or member whose current attempt this is; else null.
  JobStatus* find_running(const AttemptId& attempt);
  /// The live status of the plain job (no index) or of a member; null if there is none.
  JobStatus* find(Index index);
  /// Applies `edit` to what find() gives, if anything, and records the change.
  template <class Edit>
  void change(Index index, Step& step, Edit edit);
  [[nodiscard]] Time eligible_since() const {
    return status_.queued_since.value_or(definition_.submitted);
  }

  void record(const JobStatus& before, Step& step);
  void publish(const JobStatus& before, Step& step, Outbox& out);

  const JobReader* reader_;
  JobDefinition definition_;
  JobStatus status_;
  Members members_;
  /// Ended members whose files have been collected. The store may not have that yet.
  std::map<MemberIndex, JobStatus> collected_;
  /// Not stored: nodes say it again after a restart.
  std::map<AttemptId, std::set<std::string>> ready_nodes_;
  /// Definitions that are not yet Revised. Nodes read them from the store, so it must not start.
  uint32_t pending_alterations_ = 0;
};

/// Refuses all but the job's owner and operators.
Result<> check_may_change(const Caller& caller, const JobDefinition& job);

/// What the job could start now, for the planner.
Demand demand_of(const JobDefinition& definition, const JobStatus& status);

/// What the node at `position` is told of the job's current attempt.
Launch launch_of(const JobId& id, const std::string& owner, const JobStatus& status,
                 size_t position);

/// What its nodes must keep to, if that has changed since its launch.
std::optional<PreemptOrder> preempt_order_of(const JobId& id, const JobStatus& status);

}  // namespace drover
