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
  static std::optional<Job> load(const JobReader& archive, JobNumber number);

  void handle(const JobMessage& message, Time now, Outbox& out);
  /// Answers for a job that cannot be loaded.
  static void handle_unknown(const JobMessage& message, Outbox& out);

  /// Whether more messages are due soon, so that it is worth keeping in memory.
  [[nodiscard]] bool is_active() const;

 private:
  struct Step;
  using Index = std::optional<MemberIndex>;

  Job(const JobReader& archive, JobDefinition definition, JobStatus status, Members members);

  void on(const Offer& offer, Step& step);
  void on(const Restrain& restrain, Step& step);
  void on(const NodeReport& report, Step& step);
  void on(const NodeReady& ready, Step& step);
  void on(const StartQuery& query, Step& step);
  void on(const AttemptBegan& began, Step& step);
  void on(const Instruction& instruction, Step& step);
  void on(const Revision& revision, Step& step);
  void on(const Revised& revised, Step& step);
  void on(const Reorder& reorder, Step& step);
  void on(const Displacement& displacement, Step& step);
  void on(const Sighting& sighting, Step& step);
  void on(const OwnerChange& news, Step& step);
  void on(const StartTimeCame& came, Step& step);
  void on(const DependenciesMet& met, Step& step);
  void on(const DependencyImpossible& impossible, Step& step);

  Result<> obey(const Instruction& instruction, Step& step);
  Result<> boost(const Instruction& instruction, Step& step);
  Result<> obey_all(const Instruction& instruction, Step& step);
  Result<> obey_all_running(const Instruction& instruction, Step& step);
  Result<> obey_running(Index index, const Instruction& instruction, Step& step);
  [[nodiscard]] Result<> check_is_queued(const JobId& id) const;
  Result<> revise(const Revision& revision, Step& step);
  void retime(Step& step);
  Result<> change_holds(const Instruction& instruction, const std::vector<Index>& named,
                        Step& step);
  Result<> collect(const Instruction& instruction, Step& step);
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

  const JobReader* archive_;
  JobDefinition definition_;
  JobStatus status_;
  Members members_;
  /// Ended members whose files have been collected. The store may not have that yet.
  std::map<MemberIndex, JobStatus> collected_;
  /// Not stored: nodes say it again after a restart.
  std::map<AttemptId, std::set<std::string>> ready_nodes_;
  /// Definitions that are not yet Revised. Nodes read them from the store, so it must not start.
  uint32_t unsettled_ = 0;
};

/// Refuses all but the job's owner and operators.
Result<> check_may_change(const Caller& caller, const JobDefinition& job);

/// What the job could start now, for the planner.
Demand demand_of(const JobDefinition& definition, const JobStatus& status);
Holdings holdings_of(const JobSpec& spec);

/// What the node at `position` is told of the job's current attempt.
Launch launch_of(const JobId& id, const std::string& owner, const JobStatus& status,
                 size_t position);

/// What its nodes must keep to, if that has changed since its launch.
std::optional<PreemptOrder> restraint_of(const JobId& id, const JobStatus& status);

}  // namespace drover
