#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/model/node/node_fault_detector.hpp"
#include "core/model/status/job_reader.hpp"
#include "core/protocol/messages/outbox.hpp"

namespace drover {

/// Owns one node's health and lease, and the delivery of its launches and results.
///
/// Orders go to the agent by way of the journal, which holds them until the commits that caused
/// them are durable. Orders that a broken connection drops are sent again when the agent next says
/// hello.
///
/// Silence is measured in ticks of a timer and never read from a clock, so neither a clock that
/// jumps nor a server that stalls can end a lease early. The time only dates the node's states.
class Node {
 public:
  Node(NodeRecord record, const JobReader& reader, const Policy& policy)
      : record_(std::move(record)),
        sections_(policy.node(record_.name)),
        reader_(&reader),
        lease_(policy.lease) {}

  /// Recovers an attempt that was on this node when the server last ran. Send a Tick afterwards.
  void restore(Launch launch, const JobStatus& status);
  void handle(const NodeMessage& message, Time now, Outbox& out);

 private:
  /// The pause after a failed launch, which keeps a broken node from churning through the queue.
  static constexpr Duration kPauseAfterFault = std::chrono::seconds(2);

  struct Attempt {
    Launch launch;
    std::optional<StopOrder> stop;
    std::optional<PreemptOrder> preemption;
    std::vector<SignalOrder> signals;  ///< These wait until the agent has the attempt.
    bool awaits_other_nodes = false;
    bool is_with_agent = false;  ///< It was sent on this connection, or listed in its hello.
    bool is_reported = false;    ///< Its job was sent the result, and has yet to acknowledge it.
    /// The server made that result up, having given the attempt up as lost.
    bool is_written_off = false;
    bool has_begun = false;         ///< Its script has been seen to run.
    bool is_start_watched = false;  ///< Its job wants to hear when the script runs.
    bool is_ahead = false;  ///< It is in a chain, and its job may not know yet if it has started.
  };

  void on(const AgentJoined& joined, Outbox& out);
  void on(const AgentLeft& left, Outbox& out);
  void on(const Heartbeat& heartbeat, Outbox& out);
  void on(const AttemptResult& result, Outbox& out);
  void on(const AttemptReady& ready, Outbox& out);
  void on(const StepReport& steps, Outbox& out);
  void on(const Launch& launch, Outbox& out);
  void on(const OtherNodesReady& ready, Outbox& out);
  void on(const StartWatch& watch, Outbox& out);
  void on(const StopOrder& stop, Outbox& out);
  void on(const PreemptOrder& order, Outbox& out);
  void on(const SignalOrder& order, Outbox& out);
  void on(const NodeSections& sections, Outbox& out);
  void on(const Acknowledgement& acknowledgement, Outbox& out);
  void on(const Tick& tick, Outbox& out);
  void on(const FaultPauseOver& over, Outbox& out);
  void on(const AccountRetry& retry, Outbox& out);
  void on(const AccountVerdict& verdict, Outbox& out);
  void on(const NodeCommand& command, Outbox& out);
  void on(const LaunchOutcome& outcome, Outbox& out);
  void on(const RecallOrder& recall, Outbox& out);
  void on(const RecallOverdue& overdue, Outbox& out);
  void on(const PowerCommand& command, Outbox& out);
  void on(const PoolProgramEnded& ended, Outbox& out);

  /// Copies its pool's settings into the record, or takes the node out of a pool that is gone.
  void apply_pool(const NodeConfig& config);
  void enter(PowerPhase phase);
  [[nodiscard]] bool is_missing() const;
  /// `is_free` says that the node has a pool, none of whose programs is running for it.
  void change_phase(PowerCommand::Verb verb, bool is_free);
  void check_phase(Outbox& out);
  /// Notes the failure, and has the node stopped, so that it can be started afresh.
  void give_up(std::string failure);
  /// Takes the steps that follow from the agent's coming and going.
  void advance_phases(Outbox& out);
  void finish_stopping(Outbox& out);
  [[nodiscard]] const PoolConfig* pool() const;
  Result<> plan_reboot(const NodeCommand& command);
  [[nodiscard]] std::string note_on_state() const;

  /// Sends a new launch in a chain to the agent or, if that cannot be done now, gives it back.
  void launch_in_chain(Attempt& attempt, Outbox& out);
  /// Asks the agent whether it has started the launch, and to give it back if it has not.
  void recall(const Attempt& attempt, Outbox& out) const;
  void leave_chain(const Attempt& attempt);
  /// Returns null unless the attempt has this allocation, and has not been reported.
  Attempt* find_in_chain(const AttemptId& id, AllocationId allocation);

  void keep_unknown_attempts(const std::vector<HostedAttempt>& hosted_attempts, Outbox& out);
  /// Returns whether the result was that of an unknown attempt, which needs no more handling.
  bool finish_unknown_attempt(const AttemptResult& result, Outbox& out);
  [[nodiscard]] bool has_unknown_attempt_of(const JobId& job) const;

  /// Returns whether the result makes the node stop taking this user's jobs.
  bool note_account(const AttemptResult& result, const std::string& user, Outbox& out);

  void note_starts(const std::vector<UsageReport>& running, Outbox& out);
  static void note_start(Attempt& attempt, Outbox& out);

  /// Puts the owner's verified user id in the order. If there is none yet, it asks the gateway for
  /// one and returns false.
  bool add_owner_uid(LaunchOrder& order, Outbox& out);

  Attempt& add(Launch launch);
  /// Settles an attempt that the agent does not have. It launches the attempt, reports it as lost
  /// or stopped, or leaves it to wait.
  void dispatch(Attempt& attempt, Outbox& out);
  void apply_config(Outbox& out);
  void tell_jobs_of_owner(Outbox& out) const;
  void forward_signals(Attempt& attempt, Outbox& out) const;
  void repeat_preemptions(Outbox& out) const;
  void forward_preemption(const Attempt& attempt, Outbox& out) const;
  void report(Attempt& attempt, const AttemptResult& result, Outbox& out);
  /// Reports an attempt as lost without word from the agent.
  void write_off(Attempt& attempt, const std::string& why, Outbox& out);
  void kill_superseded(const AttemptId& superseded, Outbox& out);
  void expire_lease(Outbox& out);
  Result<> apply(const NodeCommand& command, Outbox& out);
  [[nodiscard]] Result<> check_is_unreachable() const;
  void abandon(const std::string& why, Outbox& out);
  void resume();
  Result<> remove();
  void keep_ticking(Outbox& out);
  [[nodiscard]] bool is_silent() const;
  /// Why the node should get no new work although its agent is connected, if that is so.
  [[nodiscard]] std::optional<std::string> suspicion() const;
  void tell_agent(const ToAgent& message, Outbox& out) const;
  /// Works out the node's state, stores it, and tells the planner.
  void publish(Outbox& out, std::optional<Receipt> receipt = {});

  NodeRecord record_;
  NodeSections sections_;
  /// What the agent offered, before the configuration changed it. It is absent until a hello.
  std::optional<Resources> offered_;
  std::vector<std::string> own_properties_;
  const JobReader* reader_;
  std::optional<Duration> lease_;
  std::optional<SessionId> session_;
  /// Identifies the node's present boot.
  Incarnation incarnation_{};
  std::map<AttemptId, Attempt> attempts_;
  /// The unreported attempts of each chain, in the order in which they were sent.
  std::map<AllocationId, std::vector<AttemptId>> chains_;
  /// Attempts that the server has given up but that the agent still has. Nothing is launched until
  /// they are gone, because the planner counts their resources as free.
  std::set<AttemptId> superseded_;
  NodeFaultDetector fault_detector_;
  /// For each user who had no account here, how long their jobs were last kept off the node.
  std::map<std::string, Duration> account_pauses_;
  bool verifies_owners_ = false;
  /// By user and submit host. An entry is empty while the gateway is being asked.
  std::map<std::pair<std::string, std::string>, std::optional<AccountVerdict>> verified_owners_;
  /// Why the last launch failed, for as long as the pause after it lasts.
  std::optional<std::string> fault_;
  std::optional<std::string> health_problem_;
  OwnerPresence owner_ = OwnerPresence::away;
  Duration unheard_for_{};
  bool was_heard_ = true;  ///< Whether the agent has spoken since the last tick.
  bool agent_reports_usage_ = true;
  bool is_ticking_ = false;
  Time now_;
  /// The pool's program that is to run once the record is stored, and the one that is running.
  std::optional<PoolProgram> program_wanted_;
  std::optional<PoolProgram> program_running_;
  bool has_stop_succeeded_ = false;
};

inline constexpr std::string_view kNotSinceRestart =
    "its agent has not connected since the server started";

/// Whether an attempt may be written off once its node's lease is over. A rerunnable attempt has
/// been frozen by its supervisor by then. Any other goes on running, which is harmless only if no
/// new attempt will replace it and no other job will get its licences.
bool is_safe_to_give_up(const JobSpec& spec, bool is_being_stopped);

}  // namespace drover
